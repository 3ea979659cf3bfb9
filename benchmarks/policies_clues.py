"""The regret of Contextual on tasks in which the best arm may depend on what the robot senses.

    python benchmarks/policies_clues.py [--runs N] [--policy NAME ...] [--task NAME ...]

Regret is as in policies_regret.py, against the best arm for each trial's readings. `linucb` is a
floating-point peer (Li, Chu, Langford and Schapire, 2010), which is told each clue's span.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

from tropism_host.project.policy_names import parse_policy

TOP = 1000
SONAR, LIGHT, BATTERY, BALANCE = (20, 2000), (0, 1000), (4400, 6200), (-500, 500)
Span = tuple[int, int]
# From where each reading lies in its span, as a share, to each arm's mean.
Means = Callable[[list[float]], Sequence[float]]


def only(arm: int, arms: int) -> list[float]:
    return [0.7 if each == arm else 0.3 for each in range(arms)]


def threshold(world: Random) -> Means:
    edge = world.uniform(0.35, 0.65)
    return lambda at: only(at[0] < edge, 2)


def reversal(world: Random) -> Means:
    edge, means = world.uniform(0.3, 0.7), world.sample([0.2, 0.5, 0.8], 3)
    return lambda at: means if at[0] > edge else [1 - mean for mean in means]


def planes(world: Random) -> Means:
    slopes = [(world.uniform(-0.4, 0.4), world.uniform(-0.4, 0.4)) for _ in range(4)]
    return lambda at: [0.5 + one * (at[0] - 0.5) + other * (at[1] - 0.5) for one, other in slopes]


def peaks(world: Random) -> Means:
    tops = world.sample([0.1, 0.35, 0.6, 0.9], 4)
    return lambda at: [max(0.1, 0.4 - 1.3 * abs(at[0] - top)) for top in tops]


def constant(world: Random) -> Means:
    means = [world.uniform(0.3, 0.7) for _ in range(4)]
    return lambda at: means


def corner(world: Random) -> Means:
    far, left = world.uniform(0.35, 0.65), world.uniform(0.35, 0.65)
    return lambda at: only(0 if at[0] > far else 1 + (at[1] > left), 3)


def chequer(world: Random) -> Means:
    one, other = world.uniform(0.45, 0.55), world.uniform(0.45, 0.55)
    return lambda at: only((at[0] > one) != (at[1] > other), 2)


def brighter(world: Random) -> Means:
    bias = world.uniform(-0.1, 0.1)
    return lambda at: only(at[0] > at[1] + bias, 2)


def kinds(world: Random) -> Means:
    table = [[world.uniform(0.2, 0.8) for _ in range(4)] for _ in range(5)]
    return lambda at: table[round(at[0] * 4)]


def waves(world: Random) -> Means:
    phases = [world.uniform(0, math.tau) for _ in range(3)]
    return lambda at: [0.5 + 0.25 * math.sin(2 * math.tau * at[0] + phase) for phase in phases]


@dataclass(frozen=True)
class Task:
    world: Callable[[Random], Means]
    spans: tuple[Span, ...]
    noise: float | None  # None for all or nothing
    trials: int = 400
    turns_at: int | None = None  # from this trial on, the arms pay in reverse order


TASKS = {
    "side": Task(threshold, (BALANCE, SONAR), 0.15),
    "tired": Task(reversal, (BATTERY, SONAR, LIGHT), None),
    "slope": Task(planes, (LIGHT, BALANCE), 0.1),
    "bands": Task(peaks, (SONAR, LIGHT), 0.08),
    "useless": Task(constant, (SONAR, BATTERY, LIGHT), 0.08),
    "needle": Task(threshold, (LIGHT,) * 8, 0.15),
    "corner": Task(corner, (SONAR, BALANCE, LIGHT), 0.12),
    "chequer": Task(chequer, (LIGHT, BALANCE, SONAR), 0.12),
    "brighter": Task(brighter, (LIGHT, LIGHT, SONAR), 0.12),
    "kinds": Task(kinds, ((0, 4), LIGHT), 0.1),
    "waves": Task(waves, ((0, 359), LIGHT), 0.1),
    "turn": Task(threshold, (BALANCE, SONAR), 0.15, 600, turns_at=300),
}


class LinUCB:
    ALPHA = 0.5

    def __init__(self, arms: int, spans: Sequence[Span]) -> None:
        self.clues = len(spans)
        self.lows, self.highs = np.array(spans).T
        self.inverses = np.tile(np.eye(self.clues + 1), (arms, 1, 1))
        self.moments = np.zeros((arms, self.clues + 1))

    def select(self, readings: list[int]) -> int:
        point = self._scaled(readings)
        gains = self.inverses @ point
        return int(np.argmax((gains * self.moments).sum(axis=1) + self.ALPHA * np.sqrt(gains @ point)))

    def update(self, arm: int, reward: int, readings: list[int]) -> None:
        point = self._scaled(readings)
        gain = self.inverses[arm] @ point
        self.inverses[arm] -= np.outer(gain, gain) / (1 + gain @ point)
        self.moments[arm] += point * reward / TOP

    def _scaled(self, readings: list[int]) -> Any:
        return np.append(2 * (readings - self.lows) / (self.highs - self.lows) - 1, 1)


def play(name: str, task: Task, run: int) -> float:
    world, luck = Random(f"world {run}"), Random(f"noise {run}")
    means_at, clues = task.world(world), len(task.spans)
    arms = len(means_at([0.5] * clues))
    policy = (
        LinUCB(arms, task.spans) if name == "linucb" else parse_policy(name)(arms, seed=run + 1, clues=clues)
    )
    regret = 0.0
    for trial in range(task.trials):
        readings = [world.randint(*span) for span in task.spans]
        means = means_at(
            [(at - low) / (high - low) for at, (low, high) in zip(readings, task.spans, strict=True)]
        )
        if task.turns_at and trial >= task.turns_at:
            means = means[::-1]
        shown = [readings] if policy.clues else []
        arm = policy.select(*shown)
        paid = luck.random() < means[arm] if task.noise is None else luck.gauss(means[arm], task.noise)
        policy.update(arm, round(TOP * min(1, max(0, paid))), *shown)
        regret += max(means) - means[arm]
    return regret


def regrets(policy: str, task: str, runs: int) -> list[float]:
    return [play(policy, TASKS[task], run) for run in range(runs)]


if __name__ == "__main__":
    from policies_regret import print_regrets

    print_regrets(__doc__, regrets, ["contextual", "linucb", "adaptive-ucb"], list(TASKS), runs=100)
