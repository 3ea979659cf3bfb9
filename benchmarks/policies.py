"""How long a select and an update take, beside a floating-point UCB1 in the same run.

    python benchmarks/policies.py [--arms N] [--baseline FILE.py] [--policy NAME ...] [--clues]

On the emulated Pico, whose clock counts cycles, times include the calling loop and repeat exactly.
Each policy starts cold. Then UCB1 runs on this machine against River's, if River is installed.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from random import Random
from typing import Any

import tropism
from tropism_host.project import compiler
from tropism_sim.pico.chip import Pico

BASELINE = Path(__file__).with_name("policies_baseline.py")
PICO_PLAYS = 200
TRIALS_WITH_CLUES = 300
WITHOUT_CLUES = [name for name in tropism.POLICIES if name != "Contextual"]
DESKTOP_PLAYS = 20_000
TIMER = """
import gc, time, tropism
from baseline import FloatUCB1

def measure(policy, arms, scale):
    rewards = [(100 + 700 * (i % arms) // arms + i * 37 % 200) * scale for i in range(8 * arms)]
    starts = [i % 8 * arms for i in range(PLAYS)]
    gc.collect()
    gc.disable()
    heap = gc.mem_alloc()
    began = time.ticks_us()
    for start in starts:
        arm = policy.select()
        policy.update(arm, rewards[start + arm])
    took = time.ticks_diff(time.ticks_us(), began)
    allocated = gc.mem_alloc() - heap
    gc.enable()
    print(took, allocated)

def measure_with_clues(trials):
    from tropism import Contextual
    from tropism.rng import Random

    luck = Random(1)
    situations = [[luck.below(2000), 4400 + luck.below(1800), luck.below(1000)] for _ in range(trials)]
    gc.collect()
    heap = gc.mem_alloc()
    policy = Contextual(4, clues=3)
    gc.collect()
    size = gc.mem_alloc() - heap
    total = longest = choosing = 0
    for readings in situations:
        noise = luck.below(300)
        began = time.ticks_us()
        arm = policy.select(readings)
        choosing += time.ticks_diff(time.ticks_us(), began)
        policy.update(arm, noise + (300 if (readings[1] > 5200) == (arm == 1) else 0), readings)
        took = time.ticks_diff(time.ticks_us(), began)
        total, longest = total + took, max(longest, took)
    print(total // trials, choosing // trials, longest, size, gc.mem_alloc() - heap - size)
"""


def boot(baseline: Path) -> Pico:
    name, code = compiler.compile_module(baseline.read_text(encoding="utf-8"), "baseline.py", compiler.RP2040)
    pico = Pico(compiler.library(compiler.RP2040) | {name: code})
    pico.execute(f"PLAYS = {PICO_PLAYS}\n{TIMER}")
    return pico


def with_clues(baseline: Path) -> None:
    mean, choosing, longest, size, allocated = (
        boot(baseline).execute(f"measure_with_clues({TRIALS_WITH_CLUES})").split()
    )
    print(f"Emulated Pico, Contextual with 4 arms and 3 clues, the first {TRIALS_WITH_CLUES} trials")
    print(f"{mean} µs a trial, of which {choosing} to choose; the longest took {longest}")
    print(f"{size} bytes of data, and {allocated} allocated in play")


def time_on_pico(
    names: list[str], arms: int, baseline: Path = BASELINE
) -> Iterator[tuple[str, float, float]]:
    """The name, microseconds and bytes allocated of a play: first the baseline's, then each policy's."""
    pico = boot(baseline)
    for name in ("FloatUCB1", *names):
        maker, scale = (f"tropism.{name}", 1) if name in names else (name, 0.001)
        took, allocated = map(int, pico.execute(f"measure({maker}({arms}), {arms}, {scale})").split())
        yield name, took / PICO_PLAYS, allocated / PICO_PLAYS


def on_pico(names: list[str], arms: int, baseline: Path) -> None:
    print(f"Emulated Pico, {arms} arms, the first {PICO_PLAYS} plays\n")
    print("| Policy | µs a play | Times as fast | Bytes allocated a play |\n|---|--:|--:|--:|")
    yardstick = 0.0
    for name, took, allocated in time_on_pico(names, arms, baseline):
        yardstick = yardstick or took
        print(f"| {name} | {took:.1f} | {yardstick / took:.1f} | {allocated:g} |", flush=True)


def microseconds(
    select: Callable[[], int], update: Callable[[int, Any], object], arms: int, top: int
) -> float:
    noise = Random(1)
    luck = [noise.uniform(0, arms + 1) for _ in range(DESKTOP_PLAYS)]
    began = time.process_time()
    for threshold in luck:
        arm = select()
        update(arm, top * (arm + 1 > threshold))
    return (time.process_time() - began) * 1e6 / DESKTOP_PLAYS


def on_desktop(arms: int) -> None:
    if not find_spec("river"):
        print("\nFor the comparison on CPython, run this with `uv run --group benchmark`.")
        return
    from river import bandit

    def river_round() -> float:
        policy, choices = bandit.UCB(delta=1, seed=1), list(range(arms))
        return microseconds(lambda: policy.pull(choices), policy.update, arms, 1)

    def own_round() -> float:
        policy = tropism.UCB1(arms)
        return microseconds(lambda: policy.select(), policy.update, arms, 1000)

    river, own = map(min, zip(*((river_round(), own_round()) for _ in range(5)), strict=True))
    print(f"\nCPython, best of 5: UCB1 {own:.1f} µs a play, River's UCB {river:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--arms", type=int, default=10)
    parser.add_argument("--policy", nargs="+", default=WITHOUT_CLUES, choices=WITHOUT_CLUES)
    parser.add_argument("--clues", action="store_true", help="measure Contextual instead")
    parser.add_argument(
        "--baseline",
        type=Path,
        default=BASELINE,
        help="a file that defines FloatUCB1(arms)",
    )
    options = parser.parse_args()
    if options.clues:
        with_clues(options.baseline)
        return
    on_pico(options.policy, options.arms, options.baseline)
    on_desktop(options.arms)


if __name__ == "__main__":
    main()
