"""The physics: efforts go in, time passes, and things move. It knows nothing of programs."""

import math
from random import Random

import pymunk

from tropism_boards.parts import Chassis
from tropism_sim.arena.body import NOT_THE_ROBOT, ROBOT, Body
from tropism_sim.arena.floor import Floor
from tropism_sim.arena.predator import Hunter
from tropism_sim.arena.world import Food, World

MAX_STEP_MS = 20
WALL_MM = 500
FRICTION = 0.5  # Of each surface; a pair has the product.
LOOKOUT_MM = 1000


class Arena:
    """One robot in a world. Set `efforts`, call `step`, and read the sensors of `body`."""

    def __init__(self, world: World, chassis: Chassis, seed: int) -> None:
        self.world = world
        self.chassis = chassis
        self.efforts: tuple[float, float] = 0, 0
        """Left and right, in percent of full power."""
        self.time_ms: float = 0
        self.catches = 0
        self.hunters: list[Hunter] = []
        self.food: list[Food] = []
        """The patches of this part of the run, eaten or not. A new list whenever the world changes."""
        self._floor = Floor(world.food, world.line)
        self._space = pymunk.Space()
        self._space.damping = 0
        self._solids = _add_solids(self._space, world)
        self.body = Body(world, chassis, self._space, self._floor, seed)
        self._disc = self._add_disc()
        self._velocity = 0.0, 0.0
        self._clear_mm = 0.0
        self._all_hunters = [Hunter(it, Random(f"{seed} {n}")) for n, it in enumerate(world.predator)]
        self._changes = sorted({time for v in (*world.food, *world.predator) for time in v.times_ms()})
        self._change_world()

    def step(self, ms: float) -> None:
        while ms > MAX_STEP_MS:
            self.step(MAX_STEP_MS)
            ms -= MAX_STEP_MS
        if ms <= 0:
            return
        self.time_ms += ms
        if self._changes and self.time_ms >= self._changes[0]:
            self._change_world()
        body, seconds = self.body, ms / 1000
        left, right = self.efforts
        speed = body.roll(left, right, ms)
        # As in pymunk, a step moves by the velocity that the step before it settled on.
        across, up = self._velocity
        self._clear_mm -= math.hypot(across, up) * seconds
        if self._clear_mm > 0.0 and not self.hunters:
            body.x_mm += across * seconds
            body.y_mm += up * seconds
            self._velocity = speed * math.cos(body.heading), speed * math.sin(body.heading)
        else:
            self._jostle(speed, ms)
        if self._floor.is_edible:
            self._floor.graze(*body.place(), self.time_ms)

    def rearrange(self, world: World) -> None:
        """Carry on in a world whose obstacles, food and lamps are in other places."""
        self.world, self.body.lamps, self._clear_mm = world, world.lamp, 0
        self._space.remove(*self._solids)
        self._solids = _add_solids(self._space, world)
        self._floor.lay(world.food)
        self._change_world()

    def eaten(self) -> list[int]:
        """The places in `food` of the patches that have yet to grow back."""
        gone = self._floor.eaten(self.time_ms)
        return [index for index, food in enumerate(self.food) if food in gone] if gone else []

    def _jostle(self, speed: float, ms: float) -> None:
        """Let pymunk take a step in which something may touch the robot."""
        body, disc, seconds = self.body, self._disc, ms / 1000
        cos, sin = math.cos(body.heading), math.sin(body.heading)
        disc.position, disc.velocity = (body.x_mm, body.y_mm), self._velocity
        # The space forgets velocity at every step, so these forces set it, and contacts then correct it.
        disc.force = speed * cos / seconds, speed * sin / seconds
        for hunter in self.hunters:
            across, up = hunter.velocity(body.x_mm, body.y_mm, self.time_ms)
            hunter.body.force = across / seconds, up / seconds
        body.contacts = []
        self._space.step(seconds)
        body.x_mm, body.y_mm = position = disc.position
        self._velocity = across, up = disc.velocity
        self._clear_mm = 0
        if body.contacts:
            body.wheels.hold_back(speed - across * cos - up * sin, ms)
        elif not self.hunters:
            radius_mm = self.chassis.radius_mm
            nearest = self._space.point_query_nearest(position, radius_mm + LOOKOUT_MM, NOT_THE_ROBOT)
            self._clear_mm = nearest.distance - radius_mm if nearest else LOOKOUT_MM

    def _add_disc(self) -> pymunk.Body:
        disc = pymunk.Body(1, math.inf)
        shape = pymunk.Circle(disc, self.chassis.radius_mm)
        shape.friction = FRICTION
        shape.filter = NOT_THE_ROBOT
        shape.collision_type = ROBOT
        self._space.add(disc, shape)
        self._space.on_collision(ROBOT, None, pre_solve=self._touch)
        return disc

    def _touch(self, contact: pymunk.Arbiter, *_: object) -> None:
        self.body.contacts.append(contact.normal.angle)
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


def _add_solids(space: pymunk.Space, world: World) -> list[pymunk.Shape]:
    ground = space.static_body
    left, bottom, right, top = -WALL_MM, -WALL_MM, world.width_mm + WALL_MM, world.height_mm + WALL_MM
    rectangles = [
        pymunk.BB(left, bottom, 0, top),
        pymunk.BB(world.width_mm, bottom, right, top),
        pymunk.BB(left, bottom, right, 0),
        pymunk.BB(left, world.height_mm, right, top),
    ]
    shapes: list[pymunk.Shape] = [pymunk.Poly.create_box_bb(ground, rectangle) for rectangle in rectangles]
    for box in world.box:
        shapes.append(pymunk.Poly(ground, box.corners(), pymunk.Transform.translation(box.x_mm, box.y_mm)))
    shapes += [pymunk.Circle(ground, post.radius_mm, (post.x_mm, post.y_mm)) for post in world.post]
    for shape in shapes:
        shape.friction = FRICTION
    space.add(*shapes)
    return shapes
