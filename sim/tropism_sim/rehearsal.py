"""Tries a program in the arena, so that its mistakes are named before it goes on a robot."""

from functools import partial
from pathlib import Path

from tropism.bot import Bot
from tropism.errors import ProgramError
from tropism.state import State
from tropism_host.project.board_modules import NotSimulated
from tropism_host.project.findings import Finding
from tropism_host.project.loader import Loader
from tropism_sim.testing import simulate

WHOLE_SECONDS = 15
SOLO_SECONDS = 4


def rehearse(program: Path, board: str | Path) -> list[Finding]:
    """What shows as it runs. Raises ProgramError, with file and line, for a mistake that stops it."""
    run = partial(simulate, program, board=board)
    findings = []
    try:
        findings += run(minutes=WHOLE_SECONDS / 60).warnings
        states = Loader().load_program(program)
    except ProgramError as error:
        # The check names a module that is missing, and only the board can say whether it has it.
        if isinstance(error.__cause__, NotSimulated | ModuleNotFoundError):
            return findings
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
    return list(
        {
            (finding.file, finding.line, finding.heap_bytes > 0 or finding.text): finding
            for finding in findings
        }.values()
    )


def _alone(index: int, states: list[State]) -> list[State]:
    return [states[index].replace(when=None)]


def _is_unknown_name(error: BaseException | None) -> bool:
    return type(error) is NameError or (isinstance(error, AttributeError) and isinstance(error.obj, Bot))
