"""The arena from above, as events."""

from tropism_host.events import Pose, Scene
from tropism_sim.arena.physics import Arena
from tropism_sim.arena.world import Food


class Overhead:
    def __init__(self, arena: Arena) -> None:
        self._arena = arena
        self._food: list[Food] | None = None

    def look(self, now: float) -> list[Scene | Pose]:
        """Where the robot is, after the scene if that has changed."""
        arena, body = self._arena, self._arena.body
        pose = Pose(
            host_time=now,
            robot_ms=round(arena.time_ms),
            x=round(body.x_mm, 1),
            y=round(body.y_mm, 1),
            heading=round(body.heading, 3),
            predators=[(round(x), round(y)) for x, y in (hunter.body.position for hunter in arena.hunters)],
        )
        if arena.food is self._food:
            return [pose]
        self._food, world = arena.food, arena.world
        scene = Scene(
            host_time=now,
            robot_ms=pose.robot_ms,
            name=world.name,
            width=world.width_mm,
            height=world.height_mm,
            circles=[(post.x_mm, post.y_mm, post.radius_mm) for post in world.post],
            boxes=[(box.x_mm, box.y_mm, box.width_mm, box.height_mm) for box in world.box],
            food=[(food.x_mm, food.y_mm, food.radius_mm) for food in arena.food],
            lamps=[(lamp.x_mm, lamp.y_mm) for lamp in world.lamp],
        )
        return [scene, pose]
