"""Loading a robot's program on the desktop, and tracing its mistakes to a file and a line."""

import sysconfig
import traceback
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path

import tropism
from tropism.errors import ProgramError, TropismError
from tropism.state import State
from tropism_host.files import find_file, read_text

FIRMWARE = Path(tropism.__file__).parent
SHIPPED = FIRMWARE / "programs"
_IMPORT_CURE = (
    ". This file is read on the desktop too: import a robot's own driver in a Custom sensor's function."
)
_DESKTOP_PACKAGES = (Path(__file__).parents[1], Path(find_spec("tropism_sim").origin).parent)  # type: ignore[union-attr, arg-type]
_NEVER_TO_BLAME = (FIRMWARE, *_DESKTOP_PACKAGES, Path(sysconfig.get_path("stdlib")))


def find_program(name_or_path: str | Path) -> Path:
    return find_file(name_or_path, "program", SHIPPED, ".py")


def explain(error: BaseException, program: Path | None) -> ProgramError:
    """What went wrong while `program` was loaded or run, and where."""
    place = locate(traceback.extract_tb(error.__traceback__), program) or program or "the program"
    if isinstance(error, SyntaxError):
        return ProgramError(f"{program}, line {error.lineno or 1}: {type(error).__name__}: {error.msg}")
    if isinstance(error, TropismError):
        return ProgramError(f"{place}: {error}")
    cure = _IMPORT_CURE if isinstance(error, ModuleNotFoundError) else ""
    if isinstance(error, NameError) and error.name in (*tropism.POLICIES, "HOST", "State", "Total"):
        cure = f". Write `from tropism import {error.name}`."
    return ProgramError(f"{place}: {type(error).__name__}: {error}{cure}".removesuffix(": "))


def locate(stack: Sequence[traceback.FrameSummary], program: Path | None) -> str | None:
    """The innermost line of `program` in `stack`, or else of a ready behaviour or a user's policy."""
    suspects = [frame for frame in stack if frame.filename == str(program)]
    suspects = suspects or [frame for frame in stack if _may_be_to_blame(frame.filename)]
    if not suspects:
        return None
    frame = suspects[-1]
    function = "" if frame.name.startswith("<") else f", in {frame.name}"
    return f"{frame.filename}, line {frame.lineno}{function}"


def _may_be_to_blame(filename: str) -> bool:
    file = Path(filename)
    if file == FIRMWARE / "behaviours.py":
        return True
    return not filename.startswith("<frozen") and not any(map(file.is_relative_to, _NEVER_TO_BLAME))
