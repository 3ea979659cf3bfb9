"""Turns the moments of a simulation into the events that a host gets from any robot."""

import time

from tropism_host.events import AnyEvent, Pose, Scene
from tropism_host.link.decoder import Decoder
from tropism_sim.arena.world import Food, World
from tropism_sim.simulation import Moment


class Narrator:
    """Unless the run is `live`, host time is the robot's: as if it had run at its real pace from now on."""

    def __init__(self, world: World, live: bool) -> None:
        self._world = world
        self._live = live
        self._began = time.time()
        self._decoder = Decoder()
        self._food: list[Food] | None = None

    def events(self, moment: Moment) -> list[AnyEvent]:
        now = time.time() if self._live else self._began + moment.time_ms / 1000
        events = self._decoder.feed(moment.said, now)
        if moment.food is not self._food:
            self._food = moment.food
            events.append(self._scene(moment, now))
        pose = Pose(
            host_time=now,
            robot_ms=moment.time_ms,
            x=round(moment.x),
            y=round(moment.y),
            heading=round(moment.heading, 3),
            predators=[(round(x), round(y)) for x, y in moment.predators],
        )
        return [*events, pose]

    def _scene(self, moment: Moment, now: float) -> Scene:
        world = self._world
        return Scene(
            host_time=now,
            robot_ms=moment.time_ms,
            name=world.name,
            width=world.width_mm,
            height=world.height_mm,
            circles=[(post.x_mm, post.y_mm, post.radius_mm) for post in world.post],
            boxes=[(box.x_mm, box.y_mm, box.width_mm, box.height_mm) for box in world.box],
            food=[(food.x_mm, food.y_mm, food.radius_mm) for food in moment.food],
            lamps=[(lamp.x_mm, lamp.y_mm) for lamp in world.lamp],
        )
