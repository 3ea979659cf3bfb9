"""The arena from above, as events."""

from tropism_host.events import Line, Pose, Scene
from tropism_sim.arena.physics import Arena


def pose(arena: Arena, now: float) -> Pose:
    return Pose(
        host_time=now,
        robot_ms=round(arena.time_ms),
        x=round(arena.body.x_mm, 1),
        y=round(arena.body.y_mm, 1),
        heading=round(arena.body.heading, 3),
        predators=[(round(x), round(y)) for x, y in (hunter.body.position for hunter in arena.hunters)],
    )


def scene(arena: Arena, now: float) -> Scene:
    world = arena.world
    return Scene(
        host_time=now,
        robot_ms=round(arena.time_ms),
        name=world.name,
        width=world.width_mm,
        height=world.height_mm,
        circles=[(post.x_mm, post.y_mm, post.radius_mm) for post in world.post],
        boxes=[(box.x_mm, box.y_mm, box.width_mm, box.height_mm) for box in world.box],
        food=[(food.x_mm, food.y_mm, food.radius_mm) for food in arena.food],
        lamps=[(lamp.x_mm, lamp.y_mm) for lamp in world.lamp],
        lines=[Line(list(line.points_mm), line.width_mm, line.closed) for line in world.line],
        box_angles_deg=[box.angle_deg for box in world.box],
    )
