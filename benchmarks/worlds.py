"""What forager earns in each world: python benchmarks/worlds.py [--seeds N] [WORLD ...]

Finds per trial ± standard error between seeds, for `forager` over 30 minutes. A run takes about three
seconds of one core, and a world takes 15 runs and 5 more for each seed.
"""

import argparse
from statistics import fmean, stdev
from typing import Any

from tropism.programs.forager import STATES
from tropism_sim.testing import Result, simulate

STATE = "forage"
FIXED_SEEDS = 3
WORLDS = ("paper", "meadow", "predator", "changing")
POLICIES = ("adaptive-ucb", "epsilon-greedy", "ucb1", "uniform")


def runs(world: str, seeds: int, **options: Any) -> list[Result]:
    return [
        simulate("forager", world=world, board="pico", seed=seed, **options) for seed in range(1, seeds + 1)
    ]


def finds(results: list[Result], minutes: tuple[int, int] = (0, 30)) -> list[float]:
    return [
        fmean(
            trial.reward
            for trial in result.trials
            if trial.state == STATE and trial.reward is not None and minutes[0] <= trial.minute < minutes[1]
        )
        for result in results
    ]


def earnings(means: list[float]) -> str:
    return f"{fmean(means):.2f} ± {stdev(means) / len(means) ** 0.5:.2f}"


def measure_fixed(world: str) -> str:
    """Returns the behaviour that earns most."""
    spans = [(0, 15), (15, 30)] if world == "changing" else [(0, 30)]
    overall = {}
    for behaviour, _ in STATES[-1].behaviours:
        fixed = runs(world, FIXED_SEEDS, force={STATE: behaviour})
        overall[behaviour] = fmean(finds(fixed))
        print(f"  {behaviour:15} {', then '.join(earnings(finds(fixed, span)) for span in spans)}")
    return max(overall, key=overall.__getitem__)


def measure(world: str, seeds: int) -> None:
    print(f"{world}, always playing one behaviour, {FIXED_SEEDS} seeds")
    best = measure_fixed(world)
    if not seeds:
        return
    print(f"{world}, {seeds} seeds")
    ceiling = finds(runs(world, seeds, force={STATE: best}))
    print(f"  always {best:8} {earnings(ceiling)}")
    earned = {policy: finds(runs(world, seeds, policy=policy)) for policy in POLICIES}
    chance = fmean(earned["uniform"])
    for policy, means in earned.items():
        closed = (fmean(means) - chance) / (fmean(ceiling) - chance)
        print(f"  {policy:15} {earnings(means)}  {closed:.0%} of the gap")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("worlds", nargs="*", default=WORLDS)
    parser.add_argument("--seeds", type=int, default=20, help="for the policies; 0 leaves them out")
    arguments = parser.parse_args()
    for name in arguments.worlds:
        measure(name, arguments.seeds)
