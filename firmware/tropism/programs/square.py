"""Drive one square after another, and find the speed that is best for time and accuracy together.

Simulate it with `--world paper --board xrp`.
"""

from tropism import Final, State, variants
from tropism.behaviours import straight, turn

score = None  # until the square is finished


def square(bot, effort):
    global score
    score, began_ms, wall_mm = None, bot.ms, bot.range_mm
    for _ in range(4):
        yield from straight(bot, 300, effort)  # millimetres
        yield from turn(bot, 90, effort)  # degrees, anticlockwise
    # After a true square, the wall ahead is as far away as it was.
    miss_mm = abs(bot.range_mm - wall_mm)
    score = max(0, 1000 - (bot.ms - began_ms) // 50 - 3 * miss_mm)


STATES = [
    State(
        "square",
        variants(square, effort=(25, 40, 60, 80)),
        until=lambda bot: score is not None,  # A trial is one square, however long that takes,
        trial_ms=60_000,  # up to a minute.
        reward=Final(lambda bot: score or 0),
    ),
]
