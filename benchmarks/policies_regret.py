"""The regret of each policy on bandit tasks of the size that a robot meets on one battery charge.

    python benchmarks/policies_regret.py [--runs N] [--policy NAME ...] [--task NAME ...]

Regret is the reward expected of the best arm less that of the arm played, summed over a run, in units
of the whole reward range. Every policy meets the same worlds. `ucb1-tuned` is a floating-point peer.
"""

import argparse
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from random import Random
from statistics import fmean, stdev
from typing import Any

from joblib import Parallel, delayed

from tropism_host.project.policy_names import NAMES, parse_policy

TOP = 1000
Payer = Callable[[float], float]


def coin(noise: Random) -> Payer:
    return lambda mean: noise.random() < mean


def gauge(deviation: float) -> Callable[[Random], Payer]:
    return lambda noise: lambda mean: noise.gauss(mean, deviation)


def crumbs(noise: Random) -> Payer:
    return lambda mean: sum(noise.random() < mean for _ in range(20)) / 20


def skewed(noise: Random) -> Payer:
    return lambda mean: mean * noise.lognormvariate(-0.5, 1)


def glitches(noise: Random) -> Payer:
    return lambda mean: 1 if noise.random() < 0.02 else noise.gauss(mean, 0.01)


def prizes(noise: Random) -> Payer:
    return lambda mean: 1 if noise.random() < (mean - 0.02) / 0.98 else 0.02


def mixed(*kinds: Callable[[Random], Payer]) -> Callable[[Random], Payer]:
    """Each arm keeps to one of these ways of paying, drawn at its first play."""

    def payer(noise: Random) -> Payer:
        way_of = cache(lambda mean: noise.choice(kinds)(noise))
        return lambda mean: way_of(mean)(mean)

    return payer


def patches(noise: Random) -> Payer:
    """Up to three finds a trial. Rich ground lasts some trials, and the last arm earns a quarter of each."""
    richness = previous = 0.0

    def pay(mean: float) -> float:
        nonlocal richness, previous
        richness = 0.75 * richness + noise.gauss(0, 0.4)
        chance = math.exp(richness - 0.18) * (0.75 * mean + 0.25 * previous)
        previous = mean
        return sum(noise.random() < chance for _ in range(3)) / 3

    return pay


@dataclass(frozen=True)
class Task:
    """Each arm's mean is drawn between `low` and `high`, as shares of the range."""

    low: float
    high: float
    payer: Callable[[Random], Payer]
    trials: int = 300
    arms: int = 4
    redraw_at: int | None = None
    rise_at: int | None = None  # the worst arm becomes the best, and no other changes
    drift: float = 0

    def means(self, world: Random) -> Iterator[list[float]]:
        for trial in range(self.trials):
            if trial in (0, self.redraw_at):
                means = [world.uniform(self.low, self.high) for _ in range(self.arms)]
            if trial == self.rise_at:
                means[means.index(min(means))] = self.high + 0.15
            if self.drift:
                means = [min(0.8, max(0.2, world.gauss(mean, self.drift))) for mean in means]
            yield means


TASKS = {
    "coin": Task(0.1, 0.9, coin),
    "steady": Task(0.3, 0.7, gauge(0.08)),
    "faint": Task(0.02, 0.12, crumbs),
    "rare": Task(0.02, 0.25, coin),
    "shift": Task(0.2, 0.8, gauge(0.1), 600, redraw_at=300),
    "gamble": Task(0.15, 0.6, mixed(coin, gauge(0.02))),
    "jackpot": Task(0.04, 0.2, mixed(prizes, gauge(0.005)), 600),
    "two": Task(0.1, 0.9, coin, arms=2),
    "twelve": Task(0.3, 0.7, gauge(0.08), arms=12),
    "skewed": Task(0.02, 0.12, skewed),
    "exact": Task(0.3, 0.7, gauge(0)),
    "glitch": Task(0.03, 0.09, glitches),
    "drift": Task(0.3, 0.7, gauge(0.08), 600, drift=0.008),
    "riser": Task(0.3, 0.6, gauge(0.05), 600, rise_at=200),
    "patchy": Task(0.03, 0.17, patches, 360, arms=5),
}


class TunedUCB:
    """UCB1-Tuned (Auer, Cesa-Bianchi and Fischer, 2002)."""

    def __init__(self, arms: int, seed: int) -> None:
        self.tallies = [[0.0, 0.0, 0.0] for _ in range(arms)]
        self.plays = 0

    def select(self) -> int:
        return max(range(len(self.tallies)), key=lambda arm: self._index(*self.tallies[arm]))

    def update(self, arm: int, reward: int) -> None:
        self.plays += 1
        for power in range(3):
            self.tallies[arm][power] += (reward / TOP) ** power

    def _index(self, count: float, total: float, squares: float) -> float:
        if not count:
            return math.inf
        mean, rate = total / count, math.log(self.plays) / count
        return mean + math.sqrt(rate * min(0.25, squares / count - mean**2 + math.sqrt(2 * rate)))


def play(policy: Any, task: Task, run: int) -> float:
    pay = task.payer(Random(f"noise {run}"))
    regret = 0.0
    for means in task.means(Random(f"world {run}")):
        arm = policy.select()
        policy.update(arm, round(TOP * min(1, max(0, pay(means[arm])))))
        regret += max(means) - means[arm]
    return regret


def regrets(policy: str, task: str, runs: int) -> list[float]:
    make: Callable[..., Any] = TunedUCB if policy == "ucb1-tuned" else parse_policy(policy)
    return [play(make(TASKS[task].arms, seed=run + 1), TASKS[task], run) for run in range(runs)]


def print_regrets(
    about: str | None,
    measure: Callable[[str, str, int], list[float]],
    policies: list[str],
    tasks: list[str],
    runs: int,
) -> None:
    """A benchmark's whole command: the table of `measure(policy, task, runs)`, with these defaults."""
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=runs)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--policy", nargs="+", default=policies)
    parser.add_argument("--task", nargs="+", default=tasks, choices=tasks)
    options = parser.parse_args()
    print("| Policy |", " | ".join(options.task), "| Largest standard error |")
    print("|---|" + "--:|" * (len(options.task) + 1))
    for policy in options.policy:
        row = Parallel(options.jobs)(delayed(measure)(policy, task, options.runs) for task in options.task)
        error = max(stdev(runs) / fmean(runs) for runs in row) / math.sqrt(options.runs)
        print(f"| {policy} |", *(f"{fmean(runs):.2f} |" for runs in row), f"{error:.0%} |", flush=True)


if __name__ == "__main__":
    without_clues = [name for name in NAMES if name != "contextual"]
    print_regrets(__doc__, regrets, [*without_clues, "ucb1-tuned"], list(TASKS), runs=200)
