"""A history as the data that arena.js and states.js draw, whether live or played back."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import to_builtins

from tropism_host.events import Scene
from tropism_host.runs.history import Track
from tropism_host.runs.state_history import StateHistory, Tally
from tropism_host.views.learned import since_change
from tropism_host.views.page.colours import OTHER, Colours
from tropism_host.views.wording import interval_text, one_line, reward_text

Json = dict[str, Any]
States = dict[str, StateHistory]


def cast(states: States, colours: Colours) -> list[Json]:
    """All that stays the same through a run. Elsewhere, a behaviour is its place in this whole list."""
    return [
        {
            "name": one_line(name),
            "rewards": state.info.rewards,
            "scored": state.info.reward_kind != "none",
            "taught": state.is_taught,
            "behaviours": [
                {"name": one_line(it), "colour": colours.get((name, it), OTHER)} for it in state.tallies
            ],
        }
        for name, state in states.items()
    ]


def parts(states: States) -> dict[tuple[str, str] | None, int]:
    """Each behaviour's place in the `cast`."""
    keys = ((name, behaviour) for name, state in states.items() for behaviour in state.tallies)
    return {key: place for place, key in enumerate(keys)}


def figures(tally: Tally) -> Json:
    """A behaviour's mean and interval: as text, and as shares of the range of rewards."""
    (low, high), interval = tally.rewards, tally.interval
    return {
        "trials": tally.trials,
        "mean": reward_text(tally.mean, tally.rewards),
        "interval": interval_text(interval, tally.rewards),
        "bar": interval and [round((value - low) / (high - low), 3) for value in interval],
    }


def caption(state: StateHistory) -> str:
    """Says so if the `figures` of a state's evidence leave trials out."""
    return (since := since_change(state)) and f"means{since}, after a change"


def scenery(scene: Scene) -> Json:
    return dict(to_builtins(scene))


def poses(track: Track, chosen: slice, states: States) -> Json:
    """In columns. Those that change smoothly are given as differences, which compress well."""
    places = parts(states)
    smooth: dict[str, Sequence[float]] = {
        "ms": track.ms[chosen],
        "x": track.x[chosen],
        "y": track.y[chosen],
        "degrees": [math.degrees(heading) for heading in track.heading[chosen]],
    }
    return {
        **{name: np.diff(np.rint(it).astype(int), prepend=0).tolist() for name, it in smooth.items()},
        "driver": [places.get(driver, -1) for driver in track.drivers[chosen]],
        "predators": track.predators[chosen],
        "eaten": track.eaten[chosen],
    }
