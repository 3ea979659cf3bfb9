"""Finding a robot's description: a shipped profile, or a user's own file."""

import importlib
import traceback
from pathlib import Path

from tropism.errors import TropismError
from tropism_boards.parts import Chassis
from tropism_host.files import read_text
from tropism_host.project.wiring import BoardError, check_chassis

PROFILES = ("pico", "maker-pi-rp2040", "xrp")


def profile_module(name_or_path: str | Path) -> str | None:
    """The module of the shipped profile with this name, if there is one."""
    name = str(name_or_path).lower().replace("_", "-")
    return "tropism_boards." + name.replace("-", "_") if name in PROFILES else None


def find_board(name_or_path: str | Path) -> Path:
    """The file that describes a board."""
    if module := profile_module(name_or_path):
        return Path(str(importlib.import_module(module).__file__))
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
    source = read_text(path)
    try:
        exec(compile(source, str(path), "exec"), names)
    except SyntaxError as error:
        raise BoardError(f"{path}, line {error.lineno or 1}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((frame.lineno for frame in reversed(frames) if frame.filename == str(path)), 1)
        cure = ""
        if isinstance(error, ImportError) and not (error.name or "").startswith("tropism"):
            cure = ". A board file is read on the desktop too: import that in a Custom sensor's function."
        raise BoardError(f"{path}, line {line}: {type(error).__name__}: {error}{cure}") from None
    return names
