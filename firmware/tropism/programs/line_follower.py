"""Follow a line, and find the fastest setting that stays on it.

Simulate it with `--world track --board xrp`.
"""

from tropism import State, Total, variants
from tropism.behaviours import back_left, follow_line

odometer = 0


def on_the_line(bot):
    return bot.floor_left > 300 or bot.floor_right > 300


def progress(bot):
    """The millimetres driven since the last tick. Those off the line do not count."""
    global odometer
    before, odometer = odometer, (bot.left_mm + bot.right_mm) // 2
    return max(0, odometer - before) if on_the_line(bot) else 0


def turn_away(bot):
    yield from back_left(bot, turn_ms=bot.random(800, 1500))


STATES = [
    State("avoid", [turn_away], when=lambda bot: bot.range_mm < 50 and not on_the_line(bot)),
    State(
        "follow",
        # Too little gain runs wide in a bend, and too much wobbles. The faster, the more it matters.
        variants(follow_line, effort=(30, 55, 80), gain=(15, 50, 150)),
        trial_ms=8000,
        reward=Total(progress),
        rewards=(0, 2500),
    ),
]
