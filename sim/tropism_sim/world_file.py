"""Reading a world from TOML. Every refusal names the file and the key."""

import difflib
import math
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

import msgspec
from msgspec.structs import replace

from tropism.errors import TropismError
from tropism_sim.files import find_file, read_text
from tropism_sim.world import FORMAT, MAX_PATCHES, Box, Food, Lamp, Post, Predator, Robot, Thing, World

SHIPPED = Path(__file__).parent / "worlds"
DEFAULT_WORLD = "paper"
GAP_MM = 40
TRIES_PER_PATCH = 200

_LISTS: dict[str, type[Thing]] = {"post": Post, "box": Box, "food": Food, "predator": Predator, "lamp": Lamp}
_PLAIN_WORDS = {
    "Object missing required field": "it needs the key",
    "Expected `array`, got `object`": "its heading needs double brackets",
    "Expected `object`, got `array`": "its heading needs single brackets",
    "Expected `array` of length <=": "there may be at most",
    "Expected": "expected",
    "`float | null`": "a number",
    "`float`": "a number",
    "`int`": "a whole number",
    "`str`": "text",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a table",
}


class WorldError(TropismError):
    """A mistake in a world file."""


def load_world(name_or_path: str | Path, robot_radius_mm: float) -> World:
    """A checked world, with its scattered food laid out as single patches."""
    path = find_file(name_or_path, "world", SHIPPED, ".toml")
    try:
        world = _convert(_tidy_keys(tomllib.loads(read_text(path))))
        _check(world, robot_radius_mm)
        return replace(world, name=world.name or path.stem, food=tuple(_scatter(world)))
    except (ValueError, RecursionError) as error:
        raise WorldError(f"{path} is not valid TOML: {error}.") from None
    except WorldError as error:
        raise WorldError(f"{path}: {error}") from None


def _tidy_keys(value: Any) -> Any:
    if isinstance(value, list):
        return [_tidy_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    tidy = {}
    for spelling, item in value.items():
        key = spelling.lower().replace("-", "_")
        if key in tidy:
            raise WorldError(f"{key} is given twice, in two spellings. Keep one.")
        tidy[key] = _tidy_keys(item)
    return tidy


def _convert(document: dict[str, Any]) -> World:
    if document.get("format", FORMAT) != FORMAT:
        raise WorldError(f"format: this Tropism reads format {FORMAT}, not {document['format']!r}.")
    try:
        return msgspec.convert(document, World)
    except msgspec.ValidationError as error:
        raise WorldError(_reword(str(error))) from None


def _reword(message: str) -> str:
    problem, _, at = message.partition(" - at `$.")
    key = re.sub(r"(\w+)\[(\d+)\]", lambda part: _label(part[1], int(part[2])), at.rstrip("`"))
    if unknown := re.fullmatch("Object contains unknown field `(.*)`", problem, re.DOTALL):
        table = {**_LISTS, "robot": Robot, "": World}[re.split(r"\W", at)[0]]
        keys = table.__struct_fields__
        near = difflib.get_close_matches(unknown[1], keys, n=1, cutoff=0.4)
        cure = f"Did you mean {near[0]}?" if near else f"The keys are {', '.join(keys)}."
        problem = f"unknown key {unknown[1]!r}. {cure}"
    else:
        for jargon, words in _PLAIN_WORDS.items():
            problem = problem.replace(jargon, words)
        problem = re.sub(r"`|\.0$", "", problem) + "."
    return f"{key.replace('.', ', ')}: {problem}" if key else problem


def _label(table: str, index: int) -> str:
    return f"[[{table}]] number {index + 1}"


def _labelled(world: World, *tables: str) -> Iterator[tuple[str, Any]]:
    for table in tables:
        for index, thing in enumerate(getattr(world, table)):
            yield _label(table, index), thing


def _check(world: World, robot_radius_mm: float) -> None:
    x, y = world.start()
    robot = "robot", Post(x_mm=x, y_mm=y, radius_mm=robot_radius_mm)
    for label, thing in (robot, *_labelled(world, *_LISTS)):
        places = zip(
            "xy", (thing.x_mm, thing.y_mm), thing.reach(), (world.width_mm, world.height_mm), strict=True
        )
        for axis, centre, reach, side in places:
            if not reach <= centre <= side - reach:
                raise WorldError(
                    f"{label}, {axis}_mm: it reaches from {centre - reach:g} to {centre + reach:g}, "
                    f"and the walls are at 0 and {side:g}. Move it inside."
                )
    for label, mover in (robot, *_labelled(world, "predator")):
        for other, obstacle in _labelled(world, "post", "box"):
            if obstacle.distance(mover.x_mm, mover.y_mm) < mover.radius_mm:
                raise WorldError(f"{label}, x_mm and y_mm: it starts inside {other}. Move one of them.")
    for label, visitor in _labelled(world, "food", "predator"):
        if visitor.until_minute is not None and visitor.until_minute <= visitor.from_minute:
            raise WorldError(f"{label}, until_minute: it must be later than from_minute.")
    if (patches := sum(food.count for food in world.food)) > MAX_PATCHES:
        raise WorldError(f"[[food]], count: {patches} patches in all, and the limit is {MAX_PATCHES}.")


def _scatter(world: World) -> Iterator[Food]:
    for index, food in enumerate(world.food):
        if food.count == 1 and not food.spread_x_mm and not food.spread_y_mm:
            yield food
            continue
        random = Random(index)  # The layout belongs to the world: a run's seed does not move it.
        placed: list[tuple[float, float]] = []
        while len(placed) < food.count:
            if not (spot := _free_spot(world, food, placed, random)):
                raise WorldError(
                    f"{_label('food', index)}, count: there is room for only {len(placed)}. "
                    "Lower it, or raise spread_x_mm and spread_y_mm."
                )
            placed.append(spot)
            yield replace(food, x_mm=spot[0], y_mm=spot[1], count=1, spread_x_mm=0, spread_y_mm=0)


def _free_spot(
    world: World, food: Food, placed: list[tuple[float, float]], random: Random
) -> tuple[float, float] | None:
    for _ in range(TRIES_PER_PATCH):
        spot = (
            round(food.x_mm + random.uniform(-1, 1) * food.spread_x_mm),
            round(food.y_mm + random.uniform(-1, 1) * food.spread_y_mm),
        )
        if all(math.dist(spot, other) >= 2 * food.radius_mm + GAP_MM for other in placed) and all(
            obstacle.distance(*spot) >= food.radius_mm for obstacle in world.obstacles()
        ):
            return spot
    return None
