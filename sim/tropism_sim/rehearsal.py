"""Tries a program in the arena, so that its mistakes are named before it goes on a robot."""

import traceback
from functools import partial
from pathlib import Path

from tropism.bot import Bot
from tropism.errors import ProgramError, TropismError
from tropism.state import State
from tropism_host.project.board_files import load_board
from tropism_host.project.board_modules import NotSimulated
from tropism_host.project.findings import Finding
from tropism_host.project.loader import Loader
from tropism_host.project.uses import used_names
from tropism_sim.testing import simulate

WHOLE_SECONDS = 15
SOLO_SECONDS = 4


def rehearse(program: Path, board: str | Path) -> list[Finding]:
    """What shows as it runs. Raises ProgramError, with file and line, for a mistake that stops it."""
    run = partial(simulate, program, board=board)
    states, findings = [], []
    try:
        states = Loader().load_program(program)
        findings += run(minutes=WHOLE_SECONDS / 60).warnings
    except ProgramError as error:
        cause, blind = error.__cause__, _unmodelled(program, board)
        if states and blind and cause and not (isinstance(cause, TropismError) or _is_unknown_name(cause)):
            text = f"it could not be tried, since bot.{blind[0]} reads 0 here. Give that sensor a model=."
            lines = [
                at.lineno for at in traceback.extract_tb(cause.__traceback__) if at.filename == str(program)
            ]
            findings.append(Finding(program, [1, *lines][-1] or 1, f"{text} With 0: {error}", fatal=False))
        # The check names a module that is missing, and only the board can say whether it has it.
        elif not isinstance(cause, NotSimulated | ModuleNotFoundError):
            raise
    # So short a run reaches few behaviours, so each is also run alone.
    for index, state in enumerate(states):
        for name, _ in state.behaviours:
            try:
                solo = run(minutes=SOLO_SECONDS / 60, edit=partial(_alone, index), force={state.name: name})
                findings += [finding for finding in solo.warnings if finding.fatal]
            except ProgramError as error:
                # Any other mistake may come only of running without the state's condition.
                if _is_unknown_name(error.__cause__):
                    raise
    return list({(it.file, it.line, it.heap_bytes > 0 or it.text): it for it in findings}.values())


def _unmodelled(program: Path, board: str | Path) -> list[str]:
    """The sensors that the program may read, and that the simulator knows nothing of."""
    names, parts = used_names(program), load_board(board).parts
    return [name for name, part in parts.items() if not part.model and (names is None or name in names)]


def _alone(index: int, states: list[State]) -> list[State]:
    return [states[index].replace(when=None)]


def _is_unknown_name(error: BaseException | None) -> bool:
    return type(error) is NameError or (isinstance(error, AttributeError) and isinstance(error.obj, Bot))
