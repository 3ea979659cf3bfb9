"""Follow the wall on the right, and find the setting that covers most ground at the proper distance.

Simulate it with `--world corridor`. A real robot needs a second sonar, called side_mm.
"""

from tropism import State, Total, variants
from tropism.behaviours import back_left, follow_wall

odometer = 0


def progress(bot):
    """The millimetres driven since the last tick. They count only near 150 mm from the wall."""
    global odometer
    before, odometer = odometer, (bot.left_mm + bot.right_mm) // 2
    return max(0, odometer - before) if 110 < bot.side_mm < 190 else 0


STATES = [
    State("unstick", [back_left], when=lambda bot: bot.range_mm < 30),
    State(
        "follow",
        variants(follow_wall, effort=(30, 50, 70), gain=(10, 30, 150)),
        trial_ms=8000,
        reward=Total(progress),
        rewards=(0, 2500),
    ),
]
