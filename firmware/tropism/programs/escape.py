"""Turn away from walls. Which way is best depends on where the wall is, so the state is given a clue.

Simulate it with `--world paper`. A real robot needs a second sonar, called side_mm.
"""

from tropism import State
from tropism.behaviours import wander


def threatened(bot):
    return bot.range_mm < 150


def turn_left(bot):
    while threatened(bot):
        yield bot.drive(-40, 40)


def turn_right(bot):
    while threatened(bot):
        yield bot.drive(40, -40)


STATES = [
    State(
        "evade",
        [turn_left, turn_right],
        when=threatened,
        clues=["side_mm"],  # Take this line out, and the robot can only learn which is better on average.
        trial_ms=3000,
        reward=lambda bot: 0 if threatened(bot) else 1000,
    ),
    State("roam", [wander]),
]
