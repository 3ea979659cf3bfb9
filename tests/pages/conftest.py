import os

import pytest
from playwright.sync_api import expect

from browser import chromium_path, launch

PATIENCE_MS = 60_000  # only so that a failure ends


@pytest.fixture(scope="package")
def chromium():
    if not chromium_path():
        required = "chromium" in os.environ.get("TROPISM_REQUIRE", "").split(",")
        (pytest.fail if required else pytest.skip)("no Chromium on PATH: apt-get install chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with launch() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    """A tab, in which no script may fail or be blocked, and no dialog may open."""
    tab = chromium.new_page(viewport={"width": 1366, "height": 768})
    tab.set_default_timeout(PATIENCE_MS)
    problems = []
    tab.on("pageerror", problems.append)
    tab.on("dialog", problems.append)
    tab.on("console", lambda it: "Content Security Policy" in it.text and problems.append(it.text))
    yield tab
    tab.close()
    assert problems == []
