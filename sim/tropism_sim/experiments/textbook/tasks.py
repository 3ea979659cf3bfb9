"""Bandit problems. Each deals a whole run in advance, so that every policy meets the same luck."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from tropism_host.runs.stats import Floats

ARMS = 10
THOUSANDTHS = 1000
NORMAL_RANGE = (-8000, 8000)


class Deal(NamedTuple):
    """For each play: every arm's true value, what every arm would pay, and the situation that is seen."""

    values: Floats
    rewards: NDArray[np.int64]
    clues: NDArray[np.int64]


@dataclass(frozen=True)
class Task:
    """A policy gets whole `rewards`, of which `unit` make 1."""

    name: str
    deal: Callable[[Generator, int], Deal]
    rewards: tuple[int, int] = (0, 1)
    unit: int = 1


def testbed() -> Task:
    return Task("10-armed", _deal_testbed, NORMAL_RANGE, THOUSANDTHS)


def drifting(step: float) -> Task:
    """Values start at 0, and each takes a normal step of deviation `step` at every play."""
    return Task("drifting", partial(_deal_drifting, step), NORMAL_RANGE, THOUSANDTHS)


def coins(*chances: float) -> Task:
    return Task("/".join(map(str, chances)), partial(_deal_coins, chances))


def unknown_coins() -> Task:
    """Two chances, drawn uniformly for each run."""
    return Task("two unknown coins", _deal_unknown_coins)


def mixture(*situations: tuple[float, ...], clue: bool) -> Task:
    """Each play is in one of the `situations`, at random. Only with the `clue` does the player know which."""
    return Task("with the clue" if clue else "without the clue", partial(_deal_mixture, situations, clue))


def _deal_testbed(rng: Generator, plays: int) -> Deal:
    return _normal(rng, np.tile(rng.normal(size=ARMS), (plays, 1)))


def _deal_drifting(step: float, rng: Generator, plays: int) -> Deal:
    return _normal(rng, rng.normal(scale=step, size=(plays, ARMS)).cumsum(axis=0))


def _deal_coins(chances: tuple[float, ...], rng: Generator, plays: int) -> Deal:
    return _binary(rng, np.tile(rng.permutation(chances), (plays, 1)))


def _deal_unknown_coins(rng: Generator, plays: int) -> Deal:
    return _binary(rng, np.tile(rng.random(2), (plays, 1)))


def _deal_mixture(situations: tuple[tuple[float, ...], ...], clue: bool, rng: Generator, plays: int) -> Deal:
    faced = rng.integers(len(situations), size=plays)
    deal = _binary(rng, np.array(situations)[faced])
    return deal._replace(clues=faced) if clue else deal


def _normal(rng: Generator, values: Floats) -> Deal:
    rewards = np.rint(rng.normal(values) * THOUSANDTHS).clip(*NORMAL_RANGE)
    return Deal(values, rewards.astype(np.int64), np.zeros(len(values), np.int64))


def _binary(rng: Generator, values: Floats) -> Deal:
    return Deal(values, (rng.random(values.shape) < values).astype(np.int64), np.zeros(len(values), np.int64))
