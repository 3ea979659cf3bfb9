"""The robot in the arena: where it is, and what a sensor that is mounted on it would read."""

import math
from collections.abc import Callable

import pymunk

from tropism_boards.parts import Chassis
from tropism_sim.arena.floor import Floor
from tropism_sim.arena.noise import noise
from tropism_sim.arena.scatter import starting_pose
from tropism_sim.arena.wheels import Wheels
from tropism_sim.arena.world import World

SONAR_RAYS = tuple(math.radians(degrees) for degrees in (0, -15, 15, -7.5, 7.5))
SONAR_MIN_MM = 20
SONAR_MAX_MM = 4000
FLOOR_SENSOR_AHEAD = 0.7  # Of the robot's radius.
BUMPER_REACH_DEG = 55
AMBIENT_LIGHT = 50
FRESH_BATTERY_MV = 6000

# Standard deviations, at noise = 1.
SONAR_NOISE_MM = 3
SONAR_NOISE_SHARE = 0.01
ANALOGUE_NOISE = 15.0
GYRO_NOISE_DPS = 0.1
GYRO_BIAS_DPS = 0.02  # What is left after calibration. It and the error of scale last a whole run.
GYRO_SCALE_ERROR = 0.003

ROBOT = 1
NOT_THE_ROBOT = pymunk.ShapeFilter(group=ROBOT)

Model = Callable[["Body"], float]


class Body:
    """Mountings are measured from the middle of the axle, and angles anticlockwise from straight ahead."""

    def __init__(self, world: World, chassis: Chassis, space: pymunk.Space, floor: Floor, seed: int) -> None:
        self.x_mm, self.y_mm, heading_deg = starting_pose(world, chassis.radius_mm, seed)
        self.heading = math.radians(heading_deg)
        """In radians, anticlockwise from the x axis, without wrapping."""
        self.outputs: dict[str, int | None] = dict.fromkeys(chassis.outputs)
        """What each servo is held at, or None while it is released."""
        self.contacts: list[float] = []
        """The directions in which something touches the robot, measured as `heading` is."""
        self.time_ms: float = 0
        # Apart, so that how often a sensor is read does not change where the robot goes.
        self.wheels = Wheels(world.robot, chassis, noise(seed, 0, world.robot.noise))
        self._jitter = noise(seed, 1, world.robot.noise)
        self._onlookers_jitter = noise(seed, 2, world.robot.noise)
        self._gyro_bias_dps = GYRO_BIAS_DPS * self._jitter()
        self._gyro_scale = 1 + GYRO_SCALE_ERROR * self._jitter()
        self._fresh_mv = max(FRESH_BATTERY_MV, 1.3 * chassis.low_battery_mv)
        self.lamps, self._space, self._floor = world.lamp, space, floor
        self._radius_mm, self._track_mm = float(chassis.radius_mm), float(chassis.track_mm)
        self._width_mm, self._height_mm = world.width_mm, world.height_mm
        self._has_obstacles = bool(world.box or world.post or world.predator)
        self._spin = 0.0
        self.reset_odometry()

    @property
    def heading_deg(self) -> float:
        return math.degrees(self.heading)

    def roll(self, left: float, right: float, ms: float) -> float:
        """Turn as these efforts make it, and return the speed at which the robot tries to advance."""
        self.time_ms += ms
        left, right = self.wheels.turn(left, right, ms)
        self._spin = (right - left) / self._track_mm
        self.heading += self._spin * ms / 1000.0
        return (left + right) / 2.0

    def reset_odometry(self) -> None:
        self.wheels.left_mm = self.wheels.right_mm = 0
        self._gyro_zero = self.heading, self.time_ms

    def glance(self, model: Model) -> float:
        """A reading for an onlooker, which leaves the noise that the program meets as it was."""
        jitter, self._jitter = self._jitter, self._onlookers_jitter
        try:
            return model(self)
        finally:
            self._jitter = jitter

    def place(self, ahead_mm: float | None = None, left_mm: float = 0) -> tuple[float, float]:
        """Where a point of the robot is: by default, the usual place of a floor sensor."""
        if ahead_mm is None:
            ahead_mm = FLOOR_SENSOR_AHEAD * self._radius_mm
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        return self.x_mm + ahead_mm * cos - left_mm * sin, self.y_mm + ahead_mm * sin + left_mm * cos

    def distance_mm(
        self, facing_deg: float = 0, ahead_mm: float | None = None, left_mm: float | None = None
    ) -> float:
        """The nearest thing in a sonar's cone, or SONAR_MAX_MM. By default the sonar is on the rim."""
        facing = math.radians(facing_deg)
        x, y = self.place(
            self._radius_mm * math.cos(facing) if ahead_mm is None else ahead_mm,
            self._radius_mm * math.sin(facing) if left_mm is None else left_mm,
        )
        nearest: float = SONAR_MAX_MM
        facing += self.heading
        to_right, to_top = self._width_mm - x, self._height_mm - y
        for ray in SONAR_RAYS:
            cos, sin = math.cos(facing + ray), math.sin(facing + ray)
            if cos and (wall := (to_right if cos > 0.0 else -x) / cos) < nearest:
                nearest = wall
            if sin and (wall := (to_top if sin > 0.0 else -y) / sin) < nearest:
                nearest = wall
            if self._has_obstacles and nearest > 0:  # Asking pymunk takes several times as long.
                end = x + nearest * cos, y + nearest * sin
                if hit := self._space.segment_query_first((x, y), end, 0, NOT_THE_ROBOT):
                    nearest *= hit.alpha
            if nearest <= SONAR_MIN_MM:
                break
        if nearest == SONAR_MAX_MM:
            return nearest
        spread = SONAR_NOISE_MM + SONAR_NOISE_SHARE * nearest
        return min(SONAR_MAX_MM, max(SONAR_MIN_MM, nearest + spread * self._jitter()))

    def floor(self, ahead_mm: float | None = None, left_mm: float = 0) -> float:
        """0 is white and 1000 black."""
        x, y = self.place(ahead_mm, left_mm)
        return self._analogue(self._floor.darkness(x, y, self.time_ms))

    def light(self, facing_deg: float = 0) -> float:
        """0 is dark and 1000 bright."""
        facing = self.heading + math.radians(facing_deg)
        light: float = AMBIENT_LIGHT
        for lamp in self.lamps:
            across, up = lamp.x_mm - self.x_mm, lamp.y_mm - self.y_mm
            share = (1 + math.cos(math.atan2(up, across) - facing)) / 2
            light += (1000 - AMBIENT_LIGHT) * share / (1 + (math.hypot(across, up) / lamp.half_light_mm) ** 2)
        return self._analogue(light)

    def touching(self, facing_deg: float = 0) -> bool:
        return any(
            abs(math.remainder(math.degrees(contact - self.heading) - facing_deg, 360)) < BUMPER_REACH_DEG
            for contact in self.contacts
        )

    def battery_mv(self) -> float:
        return self.wheels.voltage() * (self._fresh_mv + ANALOGUE_NOISE * self._jitter())

    def rolled_mm(self, side: str) -> float:
        """What an encoder on the "left" or the "right" wheel has counted."""
        return {"left": self.wheels.left_mm, "right": self.wheels.right_mm}[side]

    def gyro_deg(self) -> float:
        heading, time_ms = self._gyro_zero
        drift = self._gyro_bias_dps * (self.time_ms - time_ms) / 1000
        return math.degrees(self.heading - heading) * self._gyro_scale + drift

    def gyro_dps(self) -> float:
        rate = math.degrees(self._spin) * self._gyro_scale
        return rate + self._gyro_bias_dps + GYRO_NOISE_DPS * self._jitter()

    def _analogue(self, level: float) -> float:
        level += ANALOGUE_NOISE * self._jitter()
        return 0 if level < 0.0 else 1000 if level > 1000.0 else level
