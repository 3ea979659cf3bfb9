"""How long users wait, beside release 0.1.0 in the same run: python benchmarks/waiting.py

Each command runs in an empty folder, with Python's bytecode cached as after an install. Its time is the
processor time of all its processes. It takes about six minutes, mostly for the release's `compare`.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "d835360"
REPOSITORY = Path(__file__).parents[1].absolute()
SOURCES = ("firmware", "boards", "host_tools", "sim", "benchmarks")
POLICY_AIMS = {"EpsilonGreedy": 10, "Softmax": 4.5, "Thompson": 2.5}
TIME_POLICIES = f"""
from policies import time_on_pico
print(*(us for _, us, _ in time_on_pico({list(POLICY_AIMS)}, 10)))
"""


class Version:
    def __init__(self, source: Path, folder: Path) -> None:
        folder.mkdir()
        self._folder = folder
        self._environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(str(source.absolute() / name) for name in SOURCES),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        self._environment.setdefault("PYTHONPYCACHEPREFIX", str(folder.with_name("bytecode")))
        self.seconds("new mine.py")
        self.seconds("compare mine.py --seeds 2 --minutes 0.1 --jobs 1")  # It imports nearly everything.

    def seconds(self, command: str) -> float:
        before = _children_seconds()
        self._python("-m", "tropism_host", *command.split())
        return _children_seconds() - before

    def policy_speeds(self) -> list[float]:
        yardstick, *others = map(float, self._python("-c", TIME_POLICIES).split())
        return [yardstick / us for us in others]

    def _python(self, *arguments: str) -> bytes:
        run = subprocess.run(
            [sys.executable, *arguments], cwd=self._folder, env=self._environment, capture_output=True
        )
        if run.returncode:
            sys.exit(run.stderr.decode(errors="replace"))
        return run.stdout


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def unpack_release(folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE, *SOURCES], cwd=REPOSITORY)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder


def print_table(old: Version, new: Version, compare: str) -> None:
    print("| Job | 0.1.0 | Now | Share | Aim |\n|---|--:|--:|--:|--:|")
    for command, aim, repeats in (
        ("sim --minutes 20 --no-page", 0.6, 3),
        (f"compare mine.py {compare}", 0.5, 1),
        ("sim --on pico --minutes 0.02", 0.5, 3),
    ):
        rounds = [(old.seconds(command), new.seconds(command)) for _ in range(repeats)]
        was, now = map(min, zip(*rounds, strict=True))
        print(f"| `{command}` | {was:.1f} s | {now:.1f} s | {now / was:.2f} | {aim} |", flush=True)
    for (name, aim), was, now in zip(
        POLICY_AIMS.items(), old.policy_speeds(), new.policy_speeds(), strict=True
    ):
        print(f"| `{name}`, times as fast as float UCB1 | {was:.1f} | {now:.1f} | | {aim} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("released", nargs="?", type=Path, help=f"a checkout of {RELEASE}; else Git makes one")
    parser.add_argument("--compare", default="--seeds 5", help="its options, as --compare='--seeds 2'")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        released = options.released or unpack_release(scratch / "released")
        print_table(Version(released, scratch / "old"), Version(REPOSITORY, scratch / "new"), options.compare)
