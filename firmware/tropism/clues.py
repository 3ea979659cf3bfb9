"""Reads a state's clues as one of its trials opens."""

from tropism.errors import ProgramError
from tropism.native import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from tropism.bot import Bot
    from tropism.state import State


class Clues:
    def __init__(self, state: "State") -> None:
        self._state = state
        self._readings = [0] * len(state.clues)

    def read(self, bot: "Bot") -> "list[int]":
        """Allocates nothing, so the next call overwrites the list."""
        clues, readings = self._state.clues, self._readings
        for index in range(len(clues)):
            name, function = clues[index]
            value = getattr(bot, name) if function is None else function(bot)
            if type(value) is not int and type(value) is not bool:
                raise ProgramError(
                    "state %r: clue %r gave %r; return a whole number, as with a // b or round(100 * x)"
                    % (self._state.name, name, value)
                )
            readings[index] = int(value)
        return readings
