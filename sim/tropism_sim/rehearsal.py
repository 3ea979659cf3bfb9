"""Tries a program in the arena, so that its mistakes are named before it goes on a robot."""

from pathlib import Path

from tropism.bot import Bot
from tropism.errors import ProgramError
from tropism_host.project.board_files import load_board
from tropism_host.project.programs import load_program
from tropism_sim.testing import simulate

WHOLE_SECONDS = 15
SOLO_SECONDS = 4


def rehearse(program: Path, board: str) -> None:
    """Raises ProgramError, with file and line."""
    chassis = load_board(board)
    simulate(program, board=chassis, minutes=WHOLE_SECONDS / 60)
    # So short a run reaches few behaviours, so each is also run alone.
    for state in load_program(program, lambda *_, **__: None):
        for name, _ in state.behaviours:
            try:
                alone = [state.replace(when=None)]
                simulate(alone, board=chassis, minutes=SOLO_SECONDS / 60, force={state.name: name})
            except ProgramError as error:
                # Any other mistake may come only of running without the state's condition.
                if _is_unknown_name(error.__cause__):
                    raise


def _is_unknown_name(error: BaseException | None) -> bool:
    return type(error) is NameError or (isinstance(error, AttributeError) and isinstance(error.obj, Bot))
