"""The part of the page that plays a run back: its controls, and the data that playback.js draws."""

import gzip
import math
from base64 import b64encode
from collections.abc import Iterator
from itertools import groupby
from xml.etree.ElementTree import Element

import msgspec
from msgspec.structs import replace

import tropism_host.views.page.drawing as drawing
from tropism_host.events import BehaviourInfo, StateInfo
from tropism_host.runs.history import History
from tropism_host.runs.run_clock import clock_text
from tropism_host.runs.state_history import StateHistory
from tropism_host.views.page.colours import Colours
from tropism_host.views.page.drawing import Json
from tropism_host.views.page.markup import tag

# A longer run is thinned to these, so that its page stays small and quick to make.
_MAX_POSES = 100_000
_MAX_SCENES = 500
_MAX_TURNS = 20_000
_MAX_FIGURES = 4000

_LONGEST_MS = 30 * 60_000  # any more is a solid tangle
_GLIMPSE_MS = 3 * 60_000
_SPEEDS, _USUAL_SPEED = (1, 5, 20, 100, 1000), 20


def playback_section(history: History, colours: Colours) -> Element | None:
    if not (history.states and history.duration_ms):
        return None
    has_arena = bool(history.track.scenes and history.track.ms)
    speeds = [tag("option", f"{it}×", value=it) for it in _SPEEDS]
    speeds[_SPEEDS.index(_USUAL_SPEED)].set("selected", "")
    controls = tag(
        "div.player",
        tag("button", "Play", disabled=""),
        tag("input", type="range", max=history.duration_ms, step="any", aria_label="Time", disabled=""),
        tag("time"),
        tag("select", *speeds, aria_label="Speed"),
    )
    arena = tag("div", _canvas("The arena from above"), tag("p.legend")) if has_arena else None
    run = gzip.compress(msgspec.json.encode(_run(history, colours, has_arena)), compresslevel=6, mtime=0)
    return tag(
        "section",
        tag("h2", "Where it went" if has_arena else "How it learned"),
        tag("noscript", "Playing the run back needs JavaScript."),
        controls,
        tag("div.stage", arena, tag("div.states")),
        tag("div.stills", *_stills(history.duration_ms)) if has_arena else None,
        id="playback",
        data_run=b64encode(run).decode(),
    )


def _canvas(label: str, **attributes: object) -> Element:
    return tag("div.arena", tag("canvas", role="img", aria_label=label, **attributes))


def _stills(end: int) -> Iterator[Element]:
    spans = {}
    if end > 2 * _GLIMPSE_MS:
        spans = {"At first": (0, _GLIMPSE_MS), "At the end": (end - _GLIMPSE_MS, end)}
    if end > 1.1 * _LONGEST_MS:
        spans["The last half hour"] = end - _LONGEST_MS, end
    else:
        spans["The whole run"] = 0, end
    for title, (start, stop) in spans.items():
        caption = tag("figcaption", title, tag("span", f" {clock_text(start)} to {clock_text(stop)}"))
        yield tag("figure", caption, _canvas(title, data_span=f"{start} {stop}"))


def _run(history: History, colours: Colours, has_arena: bool) -> Json:
    track, states = history.track, history.states
    places = drawing.parts(states)
    learning = [_learning(history, state, _MAX_FIGURES // len(states)) for state in states.values()]
    turns = [
        {"ms": it.start_ms, "end_ms": it.end_ms, "driver": places.get((it.state, it.behaviour), -1)}
        for it in ([] if has_arena else history.trials.values())
        if it.start_ms is not None and it.end_ms is not None
    ]
    return {
        "duration_ms": history.duration_ms,
        "cast": drawing.cast(states, colours),
        "figures": [series for figures, _ in learning for series in figures],
        "captions": [captions for _, captions in learning],
        "turns": turns[_thinned(len(turns), _MAX_TURNS)],
        "poses": drawing.poses(track, _thinned(len(track.ms), _MAX_POSES), states),
        "scenes": _scenes(history),
    }


def _thinned(count: int, most: int) -> slice:
    """Every so many, ending with the last."""
    step = math.ceil(count / most) or 1
    return slice((count - 1) % step, None, step)


def _scenes(history: History) -> list[Json]:
    """The first, and the last of each moment: dragging a thing makes many."""
    scenes, moment_ms = history.track.scenes, history.duration_ms / _MAX_SCENES
    kept = scenes[:1] + [[*group][-1] for _, group in groupby(scenes[1:], lambda it: it[0] // moment_ms)]
    return [drawing.scenery(scene) | {"ms": ms} for ms, scene in kept]


def _learning(history: History, final: StateHistory, most: int) -> tuple[list[list[Json]], list[Json]]:
    """Each behaviour's figures, and the state's caption, whenever they changed as the trials came in."""
    state = StateHistory(_as_it_began(history, final.info), None)
    figures = {name: [drawing.figures(tally) | {"ms": 0}] for name, tally in state.tallies.items()}
    captions = [{"ms": 0, "text": ""}]
    changes = sorted(final.changes, reverse=True)
    scored = [it for it in final.trials if it.reward is not None and "frozen" not in it.how]
    shown, moved = set(range(len(scored))[_thinned(len(scored), max(1, most * 2 // len(figures)))]), set()
    ms = 0
    for index, trial in enumerate(scored):
        ms = max(ms, trial.end_ms or 0)
        while changes and changes[-1] < ms:
            state.start_afresh(changed_ms := changes.pop(), 0)
            captions.append({"ms": changed_ms, "text": drawing.caption(state)})
            for name, tally in state.evidence.items():
                figures[name].append(drawing.figures(tally) | {"ms": changed_ms})
        state.credit(trial.behaviour, trial.reward or 0, None)
        moved.add(trial.behaviour)
        if index in shown:
            for name in moved.intersection(figures):
                figures[name].append(drawing.figures(state.evidence[name]) | {"ms": ms})
            moved.clear()
    # The robot has the last word. It may have forgotten trials, or been given those of others.
    for name, tally in final.evidence.items():
        figures[name].append(drawing.figures(tally) | {"ms": history.duration_ms})
    captions.append({"ms": history.duration_ms, "text": drawing.caption(final)})
    return list(figures.values()), captions


def _as_it_began(history: History, info: StateInfo) -> StateInfo:
    """The state as it was last described, but knowing only what it remembered at the start."""
    first = history.first_hello.states if history.first_hello else []
    rows = {it.name: it.row for state in first if state.name == info.name for it in state.behaviours}
    behaviours = [BehaviourInfo(it.name, rows.get(it.name, [0, 0, 0])) for it in info.behaviours]
    return replace(info, behaviours=behaviours, clues=[])
