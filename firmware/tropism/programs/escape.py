"""Turn away from walls. Which way is quicker depends on where the wall is, so the state is given a clue.

Simulate it with `--world paper`. A real robot needs a second sonar, called side_mm.
"""

from tropism import State, Total


def turn_left(bot):
    while True:
        yield bot.drive(-40, 40)


def turn_right(bot):
    while True:
        yield bot.drive(40, -40)


def roam(bot):
    while True:
        yield bot.drive(70, 70, 1500)
        spin = 70 if bot.random(0, 1) else -70  # so that it meets walls from either side
        yield bot.drive(spin, -spin, bot.random(0, 900))


STATES = [
    State(
        "evade",
        [turn_left, turn_right],
        when=lambda bot: bot.range_mm < 150,
        until=lambda bot: bot.range_mm > 400,
        clues=["side_mm"],  # Without this line, the robot can only learn which is better on average.
        trial_ms=3000,
        reward=Total(lambda bot: -1),  # Every tick costs a point, and there are 50 in a second.
        rewards=(-150, 0),
    ),
    State("roam", [roam]),
]
