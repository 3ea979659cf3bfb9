"""What each fixed behaviour earns in each shipped world, and `forager` and uniform choice in two.

python benchmarks/worlds.py [WORLD ...]
"""

import sys
from collections import Counter
from statistics import fmean, stdev
from typing import Any

from tropism.programs.forager import STATES
from tropism_sim.files import shipped_names
from tropism_sim.testing import Result, simulate
from tropism_sim.world_file import SHIPPED

STATE = "forage"
SEEDS = 20
FIXED_SEEDS = 3
LEARNING_WORLDS = ("paper", "meadow")


def runs(world: str, seeds: int, **options: Any) -> list[Result]:
    return [
        simulate("forager", world=world, board="pico", seed=seed, **options) for seed in range(1, seeds + 1)
    ]


def earnings(results: list[Result], minutes: tuple[int, int] = (0, 30)) -> str:
    means = [
        fmean(
            trial.reward
            for trial in result.trials
            if trial.state == STATE and trial.reward is not None and minutes[0] <= trial.minute < minutes[1]
        )
        for result in results
    ]
    return f"{fmean(means):.2f} ± {stdev(means) / len(means) ** 0.5:.2f}"


def measure(world: str) -> None:
    print(f"{world}: finds per trial ± standard error, in runs of 30 minutes")
    if world in LEARNING_WORLDS:
        learning = runs(world, SEEDS)
        favourites = Counter(result.favourite(STATE) for result in learning)
        print(f"  forager  {earnings(learning)}  played most: {dict(favourites)}", flush=True)
        print(f"  uniform  {earnings(runs(world, SEEDS, policy='uniform'))}", flush=True)
    spans = [(0, 15), (15, 30)] if world == "changing" else [(0, 30)]
    for behaviour, _ in STATES[-1].behaviours:
        fixed = runs(world, FIXED_SEEDS, force={STATE: behaviour})
        print(f"  {behaviour:8} {', then '.join(earnings(fixed, span) for span in spans)}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or shipped_names(SHIPPED, ".toml"):
        measure(name)
