"""Makes the manual's pictures of the two pages, in docs/images.

uv run python benchmarks/pictures.py
"""

import subprocess
import sys
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, Page, expect

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browser import Watched, launch

IMAGES = Path(__file__).parents[1] / "docs" / "images"
# So many frames, each so many of the page's steps after the one before.
FILM = ((40, 2), (36, 75), (28, 2))
LEFT_OUT = "#pace, #status, .orders, .force, .hint, .conclusions, #journal { display: none }"
FRAME_MS, LAST_FRAME_MS = 90, 1500


def screenshot(page: Page) -> Image.Image:
    return Image.open(BytesIO(page.screenshot(animations="disabled"))).convert("RGB")


def learning(browser: Browser, folder: str) -> None:
    """The run is stepped, so that the film is the same on a slow computer. It leaves out the controls."""
    page = browser.new_page(viewport={"width": 900, "height": 478}, reduced_motion="reduce")
    with Watched(folder, "sim", "--speed", 20) as command:
        page.goto(command.address)
        page.click("#pause")
        page.click("#restart")
        expect(page.locator(".trial")).to_have_count(0)
        page.add_style_tag(content=LEFT_OUT)
        frames, steps = [], 0
        for count, stride in FILM:
            for _ in range(count):
                page.eval_on_selector("#step", "(step, times) => { while (times--) step.click() }", stride)
                steps += stride
                expect(page.locator("#clock")).to_have_text(f"{steps // 300}:{steps // 5 % 60:02}")
                page.wait_for_timeout(400)
                frames.append(screenshot(page))
    durations = [FRAME_MS] * (len(frames) - 1) + [LAST_FRAME_MS]
    options = {"duration": durations, "loop": 0, "quality": 45, "minimize_size": True}
    frames[0].save(IMAGES / "learning.webp", save_all=True, append_images=frames[1:], **options)


def report(browser: Browser, folder: str) -> None:
    command = [sys.executable, "-m", "tropism_host", "sim", "--world", "changing"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    page = browser.new_page(viewport={"width": 1000, "height": 1180})
    page.goto(Path(folder, "tropism-sim.html").as_uri())
    page.get_by_label("Time").fill(str(24 * 60_000))
    page.get_by_label("Time").blur()
    screenshot(page).quantize(256, Image.Quantize.MAXCOVERAGE).save(IMAGES / "report.png", optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, launch() as browser:
        report(browser, folder)
        learning(browser, folder)
