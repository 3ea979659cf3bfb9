"""The figures of docs/labs.md and docs/moves.md: python benchmarks/labs.py [--seeds N] [NAME ...]

A name is a lab's, or `moves`. Rewards are per trial over 30 minutes, ± the standard error between seeds.
About two minutes of one core for each lab.
"""

import argparse
import math
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from tropism import State
from tropism.behaviours import straight, turn
from tropism_sim.testing import Result, simulate

# Each lab's learning state, world and board.
LABS = {
    "line_follower": ("follow", "track", "xrp"),
    "wall_follower": ("follow", "corridor", None),
    "square": ("square", "paper", "xrp"),
    "light_seeker": ("seek", "lamp", None),
    "escape": ("evade", "paper", None),
}
SCOUTING_MINUTES = 10
SCOUTING_SEED = 1000


def run(lab: str, **options: Any) -> Result:
    _, world, board = LABS[lab]
    return simulate(lab, world=world, board=board, **options)


def spread(values: list[float]) -> str:
    return f"{fmean(values):.0f} ± {stdev(values) / len(values) ** 0.5:.0f}"


def measure_gap(lab: str, seeds: range) -> None:
    """The best behaviour is picked on a seed of its own, so that its luck is not counted as well."""
    state = LABS[lab][0]
    learning = [run(lab, seed=seed) for seed in seeds]
    alone = {
        name: run(lab, seed=SCOUTING_SEED, minutes=SCOUTING_MINUTES, force={state: name}).mean(state)
        for name in learning[0].states[state]
    }
    best = max(alone, key=alone.__getitem__)
    learned = [result.mean(state) for result in learning]
    ceiling = [run(lab, seed=seed, force={state: best}).mean(state) for seed in seeds]
    chance = [run(lab, seed=seed, policy="uniform").mean(state) for seed in seeds]
    print(f"{lab}, each alone:", ", ".join(f"{name}: {mean:.0f}" for name, mean in alone.items()))
    print(f"  uniform {spread(chance)}, learning {spread(learned)}, always {best} {spread(ceiling)}")
    print(f"  played most: {dict(Counter(result.favourite(state) for result in learning))}")
    if lab == "escape":
        blind = [run(lab, seed=seed, policy="adaptive-ucb").mean(state) for seed in seeds]
        print(f"  learning without the clue {spread(blind)}")
    else:
        print(f"  {(fmean(learned) - fmean(chance)) / (fmean(ceiling) - fmean(chance)):.0%} of the gap")
    if lab == "line_follower":
        measure_laps(learning, [name for name in alone if "effort=30" in name])


def lap_seconds(result: Result, minutes: float, last_minutes: float) -> float:
    """From how far the path winds round a point inside `track`, so that wobbling counts for nothing."""
    path = result.path[-round(len(result.path) * last_minutes / minutes) :]
    bearings = [math.atan2(y - 650, x - 1250) for x, y in path]
    laps = sum(math.remainder(b - a, math.tau) for a, b in pairwise(bearings)) / math.tau
    return 60 * last_minutes / laps


def measure_laps(learning: list[Result], slowest: list[str]) -> None:
    slow = min(
        lap_seconds(run("line_follower", minutes=15, force={"follow": name}), 15, 15) for name in slowest
    )
    print(f"  a lap takes {spread([lap_seconds(it, 30, 5) for it in learning])} s in the last 5 minutes,")
    print(f"  and at least {slow:.0f} s at the lowest effort")


def measure_moves() -> None:
    def square(bot: Any) -> Any:
        for _ in range(4):
            yield from straight(bot, 800)
            yield from turn(bot, 90)
        while True:
            yield bot.drive(0, 0)

    with tempfile.TemporaryDirectory() as folder:
        world = Path(folder, "floor.toml")
        world.write_text("width_mm = 3000\nheight_mm = 3000\n[robot]\nmismatch = 12\n")
        paths = [
            simulate([State("square", [square])], world=world, board="xrp", minutes=1, seed=seed).path
            for seed in range(1, 21)
        ]
    misses = sorted(math.dist(path[0], path[-1]) for path in paths)
    print(
        f"A square of 800 mm, motors 12% apart, 20 seeds: it ends {misses[0]:.0f} to {misses[-1]:.0f} mm off"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=["moves", *LABS])
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    for name in arguments.names:
        measure_moves() if name == "moves" else measure_gap(name, range(1, arguments.seeds + 1))
