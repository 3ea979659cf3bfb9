"""Fly to the lamp like a moth, dart away, and find the setting that gets back soonest.

Simulate it with `--world lamp`. A real robot needs two light sensors.
"""

from tropism import State, Total, variants
from tropism.behaviours import back_left, seek_light


def dazzled(bot):
    return bot.light_left + bot.light_right > 1450


def dart_away(bot):
    yield bot.drive(70, -70, bot.random(0, 1500))
    yield bot.drive(70, 70, 4000)


STATES = [
    State("avoid", [back_left], when=lambda bot: bot.range_mm < 100),
    State("leave", [dart_away], when=dazzled, trial_ms=6000),
    State(
        "seek",
        variants(seek_light, effort=(40, 70), gain=(-50, 10, 100)),
        until=dazzled,
        trial_ms=15_000,
        reward=Total(lambda bot: -1),  # Every tick costs a point, and there are 50 in a second.
        rewards=(-750, 0),
    ),
]
