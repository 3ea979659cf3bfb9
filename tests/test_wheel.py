"""The wheel holds all that a user outside the checkout needs."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.skipif(not shutil.which("uv"), reason="building the wheel needs uv")
def test_a_new_program_runs_and_builds_from_the_wheel(tmp_path):
    subprocess.run(["uv", "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    for package in ("tropism", "tropism_boards", "tropism_sim", "tropism_host"):
        assert python("-c", f"import {package}; print({package}.__file__)").startswith(str(site))
    python("-m", "tropism_host", "new", "mine.py")
    result = json.loads(python("-m", "tropism_host", "sim", "mine.py", "--minutes", "0.5", "--json"))
    assert sum(tally["trials"] for tally in result["states"]["forage"].values()) >= 4
    assert "<style>" in (tmp_path / "tropism-sim.html").read_text(encoding="utf-8")
    python("-m", "tropism_host", "build", "mine.py", "--board", "pico", "-o", "board")
    assert (tmp_path / "board/lib/tropism/arbiter.mpy").exists()
