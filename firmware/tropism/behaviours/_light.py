"""Steering by a pair of light sensors."""

from tropism.behaviours._steering import checked_effort, clamp
from tropism.native import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from tropism.bot import Bot
    from tropism.interfaces import Steps


def seek_light(bot: "Bot", effort: float = 50, gain: float = 100) -> "Steps":
    """Steer towards the brighter of `light_left` and `light_right`. A negative `gain` flees the light."""
    return _seek(bot, checked_effort(effort), round(gain))


def _seek(bot: "Bot", effort: int, gain: int) -> "Steps":
    while True:
        left, right = bot.light_left, bot.light_right
        # As a share of all the light, so that a dim lamp steers as a bright one does.
        steer = clamp(gain * (left - right) // max(1, left + right), effort)
        yield bot.drive(effort - steer, effort + steer)
