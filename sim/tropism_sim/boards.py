"""Finding a robot's description: a shipped profile, or a user's own file."""

import importlib
import traceback
from pathlib import Path

from tropism.errors import TropismError
from tropism_boards.parts import Chassis
from tropism_sim.wiring import BoardError, check_chassis

PROFILES = ("pico", "maker-pi-rp2040", "xrp")


def find_board(name_or_path: str | Path) -> Path:
    """The file that describes a board."""
    name = str(name_or_path).lower().replace("_", "-")
    if name in PROFILES:
        return Path(str(importlib.import_module("tropism_boards." + name.replace("-", "_")).__file__))
    if not Path(name_or_path).is_file():
        raise TropismError(
            f"There is no board '{name_or_path}'. Choose {', '.join(PROFILES)}, "
            "or give the path of a .py file that defines BOARD."
        )
    return Path(name_or_path)


def load_board(name_or_path: str | Path) -> Chassis:
    """A board's description, checked for mistakes in its wiring."""
    path = find_board(name_or_path)
    board = _run(path).get("BOARD")
    if not isinstance(board, Chassis):
        raise BoardError(f"{path} describes no robot. End it with BOARD = Chassis(...).")
    try:
        check_chassis(board)
    except BoardError as error:
        raise BoardError(f"{path}: {error}") from None
    return board


def _run(path: Path) -> dict[str, object]:
    names: dict[str, object] = {"__name__": "board"}
    try:
        exec(compile(path.read_text(encoding="utf-8-sig"), str(path), "exec"), names)
    except UnicodeDecodeError:
        raise BoardError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except SyntaxError as error:
        raise BoardError(f"{path}, line {error.lineno or 1}: {error.msg}") from None
    except OSError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((frame.lineno for frame in reversed(frames) if frame.filename == str(path)), 1)
        cure = ""
        if isinstance(error, ImportError) and not (error.name or "").startswith("tropism"):
            cure = ". A board file is read on the desktop too: import that in a Custom sensor's function."
        raise BoardError(f"{path}, line {line}: {type(error).__name__}: {error}{cure}") from None
    return names
