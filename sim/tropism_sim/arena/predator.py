"""A predator roams, chases the robot on sight, and leaves it alone for a while after a chase."""

import math
from random import Random

import pymunk

from tropism_sim.arena.world import Predator

THINK_MS = 200
ROAMING_PACE = 0.6
ROAMING_TURN = 0.35


class Hunter:
    def __init__(self, predator: Predator, random: Random) -> None:
        self.predator = predator
        self.body = pymunk.Body(1, math.inf)
        self.body.position = predator.x_mm, predator.y_mm
        self.shape = pymunk.Circle(self.body, predator.radius_mm)
        self._random = random
        self._heading = random.uniform(0, math.tau)
        self._velocity = 0.0, 0.0
        self._think_at = self._hungry_at = self._chased_ms = 0.0

    def velocity(self, prey_x: float, prey_y: float, time_ms: float) -> tuple[float, float]:
        if time_ms >= self._think_at:
            self._think_at = time_ms + THINK_MS
            speed = self.predator.speed_mm_s * self._steer(prey_x, prey_y, time_ms)
            self._velocity = speed * math.cos(self._heading), speed * math.sin(self._heading)
        return self._velocity

    def catches(self, time_ms: float) -> bool:
        """It has touched the robot. Does that end a chase?"""
        if not self._chased_ms:
            return False
        self._give_up(time_ms)
        return True

    def _steer(self, prey_x: float, prey_y: float, time_ms: float) -> float:
        """Choose a heading, and return the share of full speed."""
        x, y = self.body.position
        if time_ms >= self._hungry_at and math.hypot(prey_x - x, prey_y - y) <= self.predator.sight_mm:
            self._heading = math.atan2(prey_y - y, prey_x - x)
            self._chased_ms += THINK_MS
            if self._chased_ms > self.predator.chase_s * 1000:
                self._give_up(time_ms)
            return 1
        self._chased_ms = 0
        blocked = self.body.velocity.length < 0.8 * math.hypot(*self._velocity)
        self._heading += self._random.gauss(0, math.pi if blocked else ROAMING_TURN)
        return ROAMING_PACE

    def _give_up(self, time_ms: float) -> None:
        self._chased_ms = 0
        self._hungry_at = time_ms + self.predator.rest_s * 1000
        self._heading += math.pi
        self._velocity = 0, 0
