"""A robot that learns from a camera which way of driving gets it furthest. tracker.py is its teacher."""

from tropism import HOST, State
from tropism.behaviours import about_turn, cruise, spiral, zigzag


def pirouette(bot):
    while True:
        yield bot.drive(60, -60)


STATES = [
    State("avoid", [about_turn], when=lambda bot: bot.range_mm < 150),
    State("travel", [pirouette, spiral, zigzag, cruise], trial_ms=3000, reward=HOST),
]
