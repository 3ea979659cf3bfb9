"""The arena's floor: pale, with dark patches of food."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from tropism_sim.arena.world import Food

PALE = 100
SPOT_MM = 8  # The width of what a reflectance sensor sees, and so of a patch's blurred edge.
BITE_MS = 400
CELL_MM = 250


@dataclass(slots=True)
class Patch:
    food: Food
    eaten_at: float = -math.inf
    back_at: float = -math.inf


class Floor:
    def __init__(self, foods: Iterable[Food]) -> None:
        self._cells: defaultdict[tuple[float, float], list[Patch]] = defaultdict(list)
        for food in foods:
            patch = Patch(food)
            reach = food.radius_mm + SPOT_MM
            for column in _cells_between(food.x_mm - reach, food.x_mm + reach):
                for row in _cells_between(food.y_mm - reach, food.y_mm + reach):
                    self._cells[column, row].append(patch)

    def graze(self, x: float, y: float, time_ms: float) -> float:
        """The darkness at a point. Food there that grows back is eaten, and gone a moment later."""
        darkness: float = PALE
        for patch in self._cells.get((x // CELL_MM, y // CELL_MM), ()):
            food = patch.food
            cover = 0.5 + (food.radius_mm - math.hypot(x - food.x_mm, y - food.y_mm)) / SPOT_MM
            if cover <= 0 or patch.eaten_at <= time_ms < patch.back_at or not food.is_there(time_ms):
                continue
            darkness += (food.darkness - darkness) * min(cover, 1)
            if food.regrow_s is not None and cover >= 1 and time_ms >= patch.back_at:
                patch.eaten_at = time_ms + BITE_MS
                patch.back_at = patch.eaten_at + food.regrow_s * 1000
        return darkness


def _cells_between(low: float, high: float) -> range:
    return range(int(low // CELL_MM), int(high // CELL_MM) + 1)
