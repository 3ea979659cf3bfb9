"""A robot that finds out for itself how best to look for food and keep out of trouble.

`tropism sim` runs this file in the simulator, and `tropism flash` puts it on a robot.
"""

from tropism import State, Total
from tropism.behaviours import about_turn, back_left, back_right, bounce, cruise, wander


# A behaviour is a generator. Each `yield` sets the left and right motors, in percent,
# and holds them for `ms`. Every loop needs a `yield`, and none needs a `sleep`.
def waddle(bot):
    while True:
        yield bot.drive(70, 40, ms=600)
        yield bot.drive(40, 70, ms=600)


# Sensors are whole numbers on `bot`: range_mm and floor (0 white, 1000 black), and on some
# robots bumpers, light sensors, wheel distances and a heading. docs/behaviours.md lists them.
def threatened(bot):
    return bot.range_mm < 150


# The first state whose `when` holds has control. It tries one of its behaviours for `trial_ms`,
# scores the trial with `reward`, and comes to prefer the behaviour that scores best.
STATES = [
    State(
        "evade",
        [back_left, back_right, about_turn],
        when=threatened,
        trial_ms=3000,
        # Averaged over the trial, so the sooner the robot is clear, the higher the score.
        reward=lambda bot: 0 if threatened(bot) else 1000,
    ),
    State(
        "forage",  # No `when`: this is what the robot does the rest of the time.
        [cruise, wander, bounce, waddle],
        trial_ms=5000,
        # Summed over the trial: one point for each arrival on dark paper.
        reward=Total(lambda bot: bot.found_food),
        rewards=(0, 5),  # The least and the most that one trial can earn.
    ),
]
