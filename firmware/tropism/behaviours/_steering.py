"""What the behaviours that steer by a sensor share. All of it is in small integers, which need no heap."""

from tropism.errors import ProgramError
from tropism.native import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import TypeVar

    from tropism.bot import Bot

    Notes = TypeVar("Notes")

_LONGEST_TICK_MS = const(100)


def clamp(value: int, limit: int) -> int:
    return limit if value > limit else -limit if value < -limit else value


def checked_effort(effort: float) -> int:
    if not 1 <= effort <= 100:
        raise ProgramError("effort must be from 1 to 100, not %r" % effort)
    return round(effort)


def notes(bot: "Bot", kind: "type[Notes]") -> "Notes":
    """What a behaviour keeps on the bot, because every trial starts it afresh."""
    if not hasattr(bot, kind.__name__):
        setattr(bot, kind.__name__, kind())
    kept: Notes = getattr(bot, kind.__name__)
    return kept


def since(bot: "Bot", ms: int) -> int:
    """The time since a behaviour's last tick, leaving out any in which another one drove."""
    ms = bot.ms - ms
    return 0 if ms < 0 else ms if ms < _LONGEST_TICK_MS else _LONGEST_TICK_MS
