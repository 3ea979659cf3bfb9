"""Playing an experiment many times, and averaging the runs as they come."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import get_args

import numpy as np

from tropism.errors import TropismError
from tropism_host.project.policy_names import parse_policy
from tropism_host.runs.stats import Curve, Estimate, Floats, RunningMean
from tropism_sim.experiments.parallel import in_parallel
from tropism_sim.experiments.textbook.experiments import Case, Experiment, Measure

MEASURES: tuple[Measure, ...] = get_args(Measure)
POINTS = 100  # of a curve, at most


@dataclass(frozen=True)
class Outcome:
    """How one case fared.

    `totals` has the mean reward of all plays, the share of optimal plays among the last, and the
    regret at the end. A point of the `curves` averages the plays since the one before; regret accumulates.
    """

    totals: dict[Measure, Estimate]
    curves: dict[Measure, Curve]


@dataclass(frozen=True)
class Findings:
    experiment: Experiment
    runs: int
    seed: int
    outcomes: dict[Case, Outcome]
    limit: Curve | None


def run_experiment(
    experiment: Experiment,
    runs: int | None = None,
    seed: int = 1,
    jobs: int | None = None,
    on_run: Callable[[], object] = lambda: None,
) -> Findings:
    """A run depends only on `seed` and its number, and runs are added in order, so `jobs` changes no bit."""
    runs = experiment.default_runs if runs is None else runs
    if runs < 2:
        raise TropismError(f"A confidence interval needs at least 2 runs, not {runs}.")
    cases, marks = experiment.cases, _marks(experiment.plays)
    average = RunningMean(len(cases), len(MEASURES), 1 + len(marks))
    work = partial(_run_all, experiment, seed)
    for figures in in_parallel(work, range(runs), jobs):
        average.add(figures)
        on_run()
    outcomes = {
        case: _outcome(marks, means, margins)
        for case, means, margins in zip(cases, average.mean, average.margin(), strict=True)
    }
    limit = None
    if experiment.limit:
        limit = Curve(marks, np.array([experiment.limit.regret(int(mark)) for mark in marks]), 0 * marks)
    return Findings(experiment, runs, seed, outcomes, limit)


def _marks(plays: int) -> Floats:
    """The plays at which the curves have a point."""
    points = min(plays, POINTS)
    return np.linspace(plays / points, plays, points)


def _outcome(marks: Floats, means: Floats, margins: Floats) -> Outcome:
    outcome = Outcome({}, {})
    for measure, mean, margin in zip(MEASURES, means, margins, strict=True):
        total, error = float(mean[0]), float(margin[0])
        outcome.totals[measure] = Estimate(total, total - error, total + error)
        outcome.curves[measure] = Curve(marks, mean[1:], margin[1:])
    return outcome


def _run_all(experiment: Experiment, seed: int, run: int) -> Floats:
    return np.array([_run(experiment, case, np.random.default_rng([seed, run])) for case in experiment.cases])


def _run(experiment: Experiment, case: Case, rng: np.random.Generator) -> Floats:
    """For each measure, its total and then its curve."""
    plays = experiment.plays
    values, rewards, clues = case.task.deal(rng, plays)
    make = parse_policy(case.policy)
    seeds = rng.integers(2**30, size=clues.max() + 1).tolist()
    policies = [make(values.shape[1], case.task.rewards, seed, clues=1) for seed in seeds]
    chosen = []
    for clue, payouts in zip(clues.tolist(), rewards.tolist(), strict=True):
        # A policy that can read the clue plays every situation. Of any other there is one for each.
        policy, readings = (policies[0], [[clue]]) if policies[0].clues else (policies[clue], [])
        arm = policy.select(*readings)
        policy.update(arm, payouts[arm], *readings)
        chosen.append(arm)

    played, windows = (np.arange(plays), chosen), (len(_marks(plays)), -1)
    loss = values.max(axis=1) - values[played]
    reward = (rewards[played] / case.task.unit).reshape(windows).mean(axis=1)
    optimal = 100 * (loss == 0).reshape(windows).mean(axis=1)
    regret = loss.reshape(windows).sum(axis=1).cumsum()
    totals = reward.mean(), 100 * (loss[-experiment.last_plays :] == 0).mean(), regret[-1]
    return np.column_stack([totals, [reward, optimal, regret]])
