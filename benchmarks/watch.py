"""Is the live page smooth at 20 times real time, and is its memory flat through ten simulated hours?

uv run python benchmarks/watch.py
"""

import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import quantiles

from playwright.sync_api import Browser, Page

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browser import Watched, launch

SECONDS = 20
HOURS = (1, 2, 5, 10)
# Each picture of the arena begins by clearing the canvas.
NOTE_PICTURES = """() => {
    const pen = document.querySelector("canvas").getContext("2d"), clear = pen.clearRect;
    window.pictures = [];
    pen.clearRect = (...area) => { pictures.push(performance.now()); clear.apply(pen, area); };
}"""


class Tab:
    def __init__(self, browser: Browser, address: str) -> None:
        self.page: Page = browser.new_page(viewport={"width": 1366, "height": 768})
        self._tools = self.page.context.new_cdp_session(self.page)
        self._tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        self.page.goto(address)
        self.page.wait_for_selector("[data-status=running]", timeout=0)

    def metrics(self) -> dict[str, float]:
        self._tools.send("HeapProfiler.collectGarbage")
        return {it["name"]: it["value"] for it in self._tools.send("Performance.getMetrics")["metrics"]}

    def robot_seconds(self) -> int:
        parts = reversed(self.page.inner_text("#clock").split(":"))
        return sum(int(part) * 60**place for place, part in enumerate(parts))

    def wait_for(self, robot_seconds: int) -> None:
        while self.robot_seconds() < robot_seconds:
            time.sleep(0.5)


def smoothness(tab: Tab) -> None:
    tab.wait_for(120)  # The trail has its full length by then.
    busy_s = tab.metrics()["TaskDuration"]
    tab.page.evaluate(NOTE_PICTURES)
    began, began_s = time.monotonic(), tab.robot_seconds()
    time.sleep(SECONDS)
    speed = (tab.robot_seconds() - began_s) / (time.monotonic() - began)
    times = tab.page.evaluate("pictures")
    busy_s = tab.metrics()["TaskDuration"] - busy_s
    gaps = quantiles([later - earlier for earlier, later in pairwise(times)], n=100)
    print(
        f"At {speed:.1f} times real time: {1000 * len(times) / (times[-1] - times[0]):.0f} pictures a second."
    )
    print(f"Between two: median {gaps[49]:.0f} ms, 99th percentile {gaps[98]:.0f} ms.")
    print(f"The page's thread takes {1000 * busy_s / len(times):.1f} ms of CPU time for each.\n")


def memory(tab: Tab, pid: int) -> None:
    print("| Simulated hours | The page's heap, MB | Its nodes | The command, MB |\n|---|---|---|---|")
    for hours in HOURS:
        tab.wait_for(3600 * hours)
        page, command_kb = tab.metrics(), int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)]))
        heap_mb = page["JSHeapUsedSize"] / 1e6
        print(f"| {hours} | {heap_mb:.2f} | {page['Nodes']:.0f} | {command_kb / 1000:.0f} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, launch() as browser:
        with Watched(folder, "sim", "--speed", 20) as command:
            smoothness(Tab(browser, command.address))
        with Watched(folder, "sim", "--speed", 10_000) as command:
            memory(Tab(browser, command.address), command.process.pid)


if __name__ == "__main__":
    main()
