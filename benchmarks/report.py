"""Does `tropism report` scale? One simulated hour of `forager` against ten, in the same run.

uv run python benchmarks/report.py
"""

import gc
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tropism_host.runs.recording import read_history
from tropism_host.views.page import write_page

HOURS = (1, 10)
ROUNDS = 3


def record(hours: int, folder: str) -> Path:
    path = Path(folder, f"{hours}.mcap")
    options = ["--minutes", str(60 * hours), "--record", str(path), "--no-page"]
    subprocess.run(
        [sys.executable, "-m", "tropism_host", "sim", *options], check=True, stdout=subprocess.DEVNULL
    )
    return path


def report_seconds(path: Path) -> float:
    """CPU time, without Python's start, which would flatter the ratio."""
    gc.collect()
    began = time.process_time()
    write_page(read_history(path), path.with_suffix(".html"))
    return time.process_time() - began


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = [record(hours, folder) for hours in HOURS]
        rounds = [[report_seconds(path) for path in paths] for _ in range(ROUNDS)]
        rows = {
            "Report, CPU seconds": [median(times) for times in zip(*rounds, strict=True)],
            "Recording, MB": [path.stat().st_size / 1e6 for path in paths],
            "Page, MB": [path.with_suffix(".html").stat().st_size / 1e6 for path in paths],
        }
    print("| | One hour | Ten hours | Ratio |\n|---|---|---|---|")
    for name, (short, long) in rows.items():
        print(f"| {name} | {short:.2f} | {long:.2f} | {long / short:.1f} |")


if __name__ == "__main__":
    main()
