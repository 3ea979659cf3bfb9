"""The arena from above, with the robot's path in the colour of whoever was driving."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, groupby, repeat
from operator import itemgetter
from xml.etree.ElementTree import Element

from tropism_host.events import Pose, Scene
from tropism_host.runs.history import Driver, History, Track
from tropism_host.runs.run_clock import clock_text
from tropism_host.views.page.colours import OTHER, Colours
from tropism_host.views.page.markup import image, polyline, swatch, tag

_LONGEST_MS = 30 * 60_000  # any more is a solid tangle
_GLIMPSE_MS = 3 * 60_000
_ARROW = "M1.6 0L-1.2 1.1-.6 0-1.2-1.1z"
_MARKER = 1 / 70  # of the arena's longer side


def arena_section(history: History, colours: Colours) -> Element | None:
    track = history.track
    if not (track.scenes and track.ms):
        return None
    first, last = track.ms[0], track.ms[-1]
    start = last - _LONGEST_MS if last - first > 1.1 * _LONGEST_MS else first
    views = [_view("The whole run" if start == first else "The last half hour", track, start, last, colours)]
    if last - first > 2 * _GLIMPSE_MS:
        views.append(_view("At first", track, first, first + _GLIMPSE_MS, colours))
        views.append(_view("At the end", track, last - _GLIMPSE_MS, last, colours))
    return tag(
        "section",
        tag("h2", "Where it went"),
        tag("div.views.three" if len(views) > 1 else "div.views", *views),
        *_legend(history, colours),
    )


def _view(title: str, track: Track, start_ms: int, end_ms: int, colours: Colours) -> Element:
    first, last = (max(1, bisect_right(track.scenes, ms, key=itemgetter(0))) for ms in (start_ms, end_ms))
    *earlier, scene = (scene for _, scene in track.scenes[first - 1 : last])
    gone = {patch for past in earlier for patch in past.food}.difference(scene.food)
    poses = range(bisect_left(track.ms, start_ms), bisect_right(track.ms, end_ms))
    strokes: dict[Driver, list[str]] = defaultdict(list)
    for driver, run in groupby(poses, track.drivers.__getitem__):
        indices = list(run)
        joined = range(max(poses.start, indices[0] - 1), indices[-1] + 1)
        strokes[driver].append(polyline((track.x[index], track.y[index]) for index in joined))
    size = max(scene.width, scene.height) * _MARKER
    upright = tag("g", *_scenery(scene, size), transform=f"matrix(1 0 0 -1 0 {scene.height})")
    for driver, lines in sorted(strokes.items(), key=lambda item: -sum(map(len, item[1]))):
        colour, name = (colours.get(driver, OTHER), ": ".join(driver)) if driver else (OTHER, "nobody")
        upright.append(tag("path.track", tag("title", name), d="".join(lines), stroke=colour))
    upright.extend([tag("circle.gone", cx=x, cy=y, r=radius) for x, y, radius in sorted(gone)])
    if track.last_pose and poses.stop == len(track.ms):
        upright.extend(list(_actors(track.last_pose, size)))
    span = tag("span", f" {clock_text(start_ms)} to {clock_text(end_ms)}")
    return tag(
        "figure.view", tag("figcaption", title, span), image(title, scene.width, scene.height, upright)
    )


def _scenery(scene: Scene, size: float) -> Iterator[Element]:
    for x, y, radius in scene.food:
        yield tag("circle.food", cx=x, cy=y, r=radius)
    for line in scene.lines:
        shape = polyline(line.points) + "z" * line.closed
        yield tag("path.floor-line", d=shape, stroke_width=line.width)
    for x, y, radius in scene.circles:
        yield tag("circle.obstacle", cx=x, cy=y, r=radius)
    for (x, y, width, height), angle in zip(
        scene.boxes, chain(scene.box_angles_deg, repeat(0)), strict=False
    ):
        turn = f"rotate({angle:g} {x:g} {y:g})"
        yield tag(
            "rect.obstacle", x=x - width / 2, y=y - height / 2, width=width, height=height, transform=turn
        )
    for x, y in scene.lamps:
        yield tag("circle.lamp", cx=x, cy=y, r=1.5 * size)


def _actors(pose: Pose, size: float) -> Iterator[Element]:
    for x, y in pose.predators:
        yield tag("circle.predator", tag("title", "A predator, at the end"), cx=x, cy=y, r=size)
    place = f"translate({pose.x:.0f} {pose.y:.0f}) rotate({math.degrees(pose.heading):.0f}) scale({size:.1f})"
    yield tag("path.robot", tag("title", "The robot, at the end"), d=_ARROW, transform=place)


def _legend(history: History, colours: Colours) -> Iterator[Element]:
    drove = set(history.track.drivers)
    for state in history.states:
        keys = [key for key in colours if key[0] == state and key in drove]
        items = [tag("span", swatch(colours[key]), key[1]) for key in keys]
        if any(driver and driver[0] == state and driver not in colours for driver in drove):
            items.append(tag("span", swatch(OTHER), "others"))
        if items:
            yield tag("p.legend", tag("b", state), *items)
    scenes, pose = [scene for _, scene in history.track.scenes], history.track.last_pose
    present = {
        "food": any(scene.food for scene in scenes),
        "floor-line": any(scene.lines for scene in scenes),
        "obstacle": any(scene.circles or scene.boxes for scene in scenes),
        "lamp": any(scene.lamps for scene in scenes),
        "predator": bool(pose and pose.predators),
    }
    size = tag("b", f"{scenes[-1].width / 1000:g} × {scenes[-1].height / 1000:g} m")
    things = (
        tag("span", tag(f"i.swatch.{thing}"), thing.replace("-", " "))
        for thing, shown in present.items()
        if shown
    )
    moved = tag("span", tag("i.swatch.gone"), "food that was there earlier") if len(scenes) > 1 else None
    yield tag("p.legend", size, *things, moved)
