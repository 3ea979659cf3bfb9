"""Moving a thing in the arena by hand."""

from msgspec.structs import replace

from tropism_host.views.live.orders import Move
from tropism_sim.arena.physics import Arena
from tropism_sim.arena.world import Box, Post

_TABLES = {"circles": "post", "boxes": "box", "food": "food", "lamps": "lamp"}


def drag(arena: Arena, move: Move) -> None:
    """The thing stays within the walls. An obstacle is not put down on the robot or on a predator."""
    world, table = arena.world, _TABLES[move.kind]
    things = getattr(world, table)
    shown = arena.food if table == "food" else things
    if move.index >= len(shown):
        return
    thing = shown[move.index]
    across, up = thing.reach()
    moved = replace(
        thing,
        x_mm=min(max(round(move.x), across), world.width_mm - across),
        y_mm=min(max(round(move.y), up), world.height_mm - up),
    )
    bodies: list[tuple[float, float, float]] = [(arena.body.x_mm, arena.body.y_mm, arena.chassis.radius_mm)]
    bodies += [(*hunter.body.position, hunter.predator.radius_mm) for hunter in arena.hunters]
    if isinstance(moved, Post | Box) and any(moved.distance(x, y) < radius for x, y, radius in bodies):
        return
    arena.rearrange(replace(world, **{table: tuple(moved if it is thing else it for it in things)}))
