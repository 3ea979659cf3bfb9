"""The yardstick for speed: UCB1 in ordinary MicroPython, with floats and rewards from 0 to 1."""

import math


class FloatUCB1:
    def __init__(self, arms: int) -> None:
        self.played = [0] * arms
        self.average = [0.0] * arms
        self.rounds = 0

    def select(self) -> int:
        played, average, sqrt = self.played, self.average, math.sqrt
        twice_log = 2 * math.log(self.rounds or 1)
        choice, highest = 0, -1.0
        for arm in range(len(played)):
            times = played[arm]
            if not times:
                return arm
            index = average[arm] + sqrt(twice_log / times)
            if index > highest:
                choice, highest = arm, index
        return choice

    def update(self, arm: int, reward: float) -> None:
        self.rounds += 1
        times = self.played[arm] = self.played[arm] + 1
        self.average[arm] += (reward - self.average[arm]) / times
