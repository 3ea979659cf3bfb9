"""The physics: efforts go in, time passes, and physical readings come out. It knows nothing of programs."""

import math
from collections.abc import Callable
from itertools import chain, count
from random import Random

import pymunk
from numpy.random import RandomState

from tropism_boards.parts import Chassis
from tropism_sim.arena.floor import Floor
from tropism_sim.arena.predator import Hunter
from tropism_sim.arena.world import Food, World

MAX_STEP_MS = 20
WALL_MM = 500
FRICTION = 0.5  # Of each surface; a pair has the product.

SONAR_RAYS = tuple(math.radians(degrees) for degrees in (0, -15, 15, -7.5, 7.5))
SONAR_MIN_MM = 20
SONAR_MAX_MM = 4000
FLOOR_SENSOR_AHEAD = 0.7  # Of the robot's radius.
BUMPER_OVERLAP = math.radians(15)
LIGHT_SENSOR_ANGLE = math.radians(45)
AMBIENT_LIGHT = 50

FRESH_BATTERY_MV = 6000
BATTERY_SAG = 0.05  # At full effort on both wheels.
BATTERY_FADE = 0.35  # After `battery_minutes` of that.

# Standard deviations, at noise = 1.
WHEEL_SLIP = 0.04  # Of the speed, over 20 ms.
SONAR_NOISE_MM = 3
SONAR_NOISE_SHARE = 0.01
ANALOGUE_NOISE = 15

_ROBOT = 1
_NOT_THE_ROBOT = pymunk.ShapeFilter(group=_ROBOT)


class Arena:
    """One robot in a world. Set `efforts`, call `step`, and read the sensors."""

    def __init__(self, world: World, chassis: Chassis, seed: int) -> None:
        self.world = world
        self.chassis = chassis
        self.efforts: tuple[float, float] = 0, 0
        """Left and right, in percent of full power."""
        self.time_ms: float = 0
        self.x, self.y = world.start()
        self.heading = math.radians(world.robot.heading_deg)
        """In radians, anticlockwise from the x axis."""
        self.bump_left = self.bump_right = False
        self.catches = 0
        self.hunters: list[Hunter] = []
        self.food: list[Food] = []
        """The patches of this part of the run, eaten or not. A new list whenever the world changes."""

        # Apart, so that how often a sensor is read does not change where the robot goes.
        self._slip = _noise([seed, 0], world.robot.noise)
        self._jitter = _noise([seed, 1], world.robot.noise)
        self._left_mm_s = self._right_mm_s = 0.0
        self._load = 0.0
        self._charge = 1.0
        self._fresh_mv = max(FRESH_BATTERY_MV, 1.3 * chassis.low_battery_mv)
        self._floor = Floor(world.food)
        self._space = _build_space(world)
        self._body = self._add_robot()
        self._all_hunters = [Hunter(it, Random(f"{seed} {n}")) for n, it in enumerate(world.predator)]
        self._changes = sorted({time for v in (*world.food, *world.predator) for time in v.times_ms()})
        self._change_world()
        self._graze()

    def step(self, ms: float) -> None:
        while ms > MAX_STEP_MS:
            self._step(MAX_STEP_MS)
            ms -= MAX_STEP_MS
        if ms > 0:
            self._step(ms)

    def range_mm(self) -> float | None:
        """One ping: the nearest thing in the sonar's cone, or None if nothing echoes."""
        x, y = self._ahead(1)
        nearest: float = SONAR_MAX_MM
        for ray in SONAR_RAYS:
            angle = self.heading + ray
            end = x + nearest * math.cos(angle), y + nearest * math.sin(angle)
            if hit := self._space.segment_query_first((x, y), end, 0, _NOT_THE_ROBOT):
                nearest *= hit.alpha
            if nearest <= SONAR_MIN_MM:
                break
        if nearest == SONAR_MAX_MM:
            return None
        spread = SONAR_NOISE_MM + SONAR_NOISE_SHARE * nearest
        return min(SONAR_MAX_MM, max(SONAR_MIN_MM, nearest + spread * self._jitter()))

    def floor(self) -> float:
        """0 is white and 1000 black."""
        return self._analogue(self._darkness)

    def light_left(self) -> float:
        """0 is dark and 1000 bright."""
        return self._light(self.heading + LIGHT_SENSOR_ANGLE)

    def light_right(self) -> float:
        return self._light(self.heading - LIGHT_SENSOR_ANGLE)

    def battery_mv(self) -> float:
        return self._charge * (
            self._fresh_mv * (1 - BATTERY_SAG * self._load) + ANALOGUE_NOISE * self._jitter()
        )

    def _step(self, ms: float) -> None:
        self.time_ms += ms
        if self._changes and self.time_ms >= self._changes[0]:
            self._change_world()
        seconds = ms / 1000
        left, right = self._turn_wheels(ms)
        self.heading = (self.heading + (right - left) / self.chassis.track_mm * seconds) % math.tau
        # The space forgets velocity at every step, so these forces set it, and contacts then correct it.
        push = (left + right) / 2 / seconds
        self._body.force = push * math.cos(self.heading), push * math.sin(self.heading)
        for hunter in self.hunters:
            across, up = hunter.velocity(self.x, self.y, self.time_ms)
            hunter.body.force = across / seconds, up / seconds
        self.bump_left = self.bump_right = False
        self._space.step(seconds)
        self.x, self.y = self._body.position
        self._graze()

    def _turn_wheels(self, ms: float) -> tuple[float, float]:
        """The speed of each wheel over the ground."""
        robot = self.world.robot
        left, right = self.efforts
        self._load = (abs(left) + abs(right)) / 200
        if robot.battery_minutes:
            fade = BATTERY_FADE * self._load * ms / (robot.battery_minutes * 60_000)
            self._charge = max(0, self._charge - fade)
        top = self.chassis.top_speed_mm_s * self._charge
        left = _past_dead_band(left, robot.dead_band) * top * (1 - robot.mismatch / 200)
        right = _past_dead_band(right, robot.dead_band) * top * (1 + robot.mismatch / 200)
        follow = 1 - math.exp(-ms / robot.motor_lag_ms) if robot.motor_lag_ms else 1
        self._left_mm_s += (left - self._left_mm_s) * follow
        self._right_mm_s += (right - self._right_mm_s) * follow
        slip = WHEEL_SLIP * math.sqrt(MAX_STEP_MS / ms)
        return self._left_mm_s * (1 + slip * self._slip()), self._right_mm_s * (1 + slip * self._slip())

    def _graze(self) -> None:
        x, y = self._ahead(FLOOR_SENSOR_AHEAD)
        self._darkness = self._floor.graze(x, y, self.time_ms)

    def _ahead(self, radii: float) -> tuple[float, float]:
        distance = radii * self.chassis.radius_mm
        return self.x + distance * math.cos(self.heading), self.y + distance * math.sin(self.heading)

    def _light(self, facing: float) -> float:
        light: float = AMBIENT_LIGHT
        for lamp in self.world.lamp:
            across, up = lamp.x_mm - self.x, lamp.y_mm - self.y
            share = (1 + math.cos(math.atan2(up, across) - facing)) / 2
            light += (1000 - AMBIENT_LIGHT) * share / (1 + (math.hypot(across, up) / lamp.half_light_mm) ** 2)
        return self._analogue(light)

    def _analogue(self, level: float) -> float:
        level += ANALOGUE_NOISE * self._jitter()
        return 0 if level < 0 else 1000 if level > 1000 else level

    def _add_robot(self) -> pymunk.Body:
        body = pymunk.Body(1, math.inf)
        body.position = self.x, self.y
        shape = pymunk.Circle(body, self.chassis.radius_mm)
        shape.friction = FRICTION
        shape.filter = _NOT_THE_ROBOT
        shape.collision_type = _ROBOT
        self._space.add(body, shape)
        self._space.on_collision(_ROBOT, None, pre_solve=self._touch)
        return body

    def _touch(self, contact: pymunk.Arbiter, *_: object) -> None:
        bearing = math.remainder(contact.normal.angle - self.heading, math.tau)
        self.bump_left |= -BUMPER_OVERLAP < bearing < math.pi / 2
        self.bump_right |= -math.pi / 2 < bearing < BUMPER_OVERLAP
        for hunter in self.hunters:
            if hunter.shape in contact.shapes:
                self.catches += hunter.catches(self.time_ms)

    def _change_world(self) -> None:
        self._changes = [time for time in self._changes if time > self.time_ms]
        self.food = [food for food in self.world.food if food.is_there(self.time_ms)]
        for hunter in self.hunters:
            self._space.remove(hunter.body, hunter.shape)
        self.hunters = [hunter for hunter in self._all_hunters if hunter.predator.is_there(self.time_ms)]
        for hunter in self.hunters:
            self._space.add(hunter.body, hunter.shape)


def _past_dead_band(effort: float, dead_band: float) -> float:
    """The share of top speed that an effort gives."""
    beyond = effort - dead_band if effort > dead_band else effort + dead_band if effort < -dead_band else 0
    return beyond / (100 - dead_band)


def _noise(seed: list[int], scale: float) -> Callable[[], float]:
    """Normal deviates, drawn in blocks for speed from the generator that NumPy promises never to change."""
    random = RandomState(seed)
    return chain.from_iterable(random.normal(0, scale, 4096).tolist() for _ in count()).__next__


def _build_space(world: World) -> pymunk.Space:
    space = pymunk.Space()
    space.damping = 0
    ground = space.static_body
    left, bottom, right, top = -WALL_MM, -WALL_MM, world.width_mm + WALL_MM, world.height_mm + WALL_MM
    rectangles = [
        pymunk.BB(left, bottom, 0, top),
        pymunk.BB(world.width_mm, bottom, right, top),
        pymunk.BB(left, bottom, right, 0),
        pymunk.BB(left, world.height_mm, right, top),
    ]
    for box in world.box:
        across, up = box.reach()
        rectangles.append(pymunk.BB(box.x_mm - across, box.y_mm - up, box.x_mm + across, box.y_mm + up))
    shapes: list[pymunk.Shape] = [pymunk.Poly.create_box_bb(ground, rectangle) for rectangle in rectangles]
    shapes += [pymunk.Circle(ground, post.radius_mm, (post.x_mm, post.y_mm)) for post in world.post]
    for shape in shapes:
        shape.friction = FRICTION
    space.add(*shapes)
    return space
