"""package.json, with which mip installs the library. Run this file to bring it up to date."""

import json
import subprocess
import sys
from pathlib import Path

from tropism import __version__
from tropism_host.project.compiler import SOURCE, library

MANIFEST = Path(__file__).parents[2] / "package.json"
FOLDERS = {"tropism": "firmware", "tropism_boards": "boards"}


def manifest():
    names = [path.removeprefix("lib/") for path in library(SOURCE)]
    rows = ",\n".join(f"    {json.dumps([name, FOLDERS[name.split('/')[0]] + '/' + name])}" for name in names)
    return f'{{\n  "version": "{__version__}",\n  "urls": [\n{rows}\n  ]\n}}\n'


def test_it_lists_the_whole_library():
    assert MANIFEST.read_text(encoding="utf-8") == manifest(), "run: uv run python tests/host/test_package.py"


def test_mpremote_installs_the_library_and_nothing_else(desk):
    board = desk.unix_board()
    use = "import tropism.runtime, tropism_boards.xrp; print(tropism.UCB1(3).arms)"
    command = [sys.executable, "-m", "mpremote", "connect", board.port, "mip", "install", MANIFEST]
    printed = subprocess.run([*command, "+", "exec", use], capture_output=True, text=True, check=True).stdout
    assert printed.split()[-1] == "3"
    assert set(board.files()) == set(library(SOURCE))


if __name__ == "__main__":
    MANIFEST.write_text(manifest(), encoding="utf-8", newline="\n")
