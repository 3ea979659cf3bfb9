"""package.json, with which mip installs the library."""

import subprocess
import sys
from pathlib import Path

from tropism_host.project.compiler import SOURCE, library

MANIFEST = Path(__file__).parents[2] / "package.json"
# Its sleeps between polls would be nearly all of the test's time.
HASTY_MPREMOTE = """
import sys, time, mpremote.main
time.sleep = lambda seconds, sleep=time.sleep: sleep(seconds / 50)
sys.exit(mpremote.main.main())
"""


def test_mpremote_installs_the_library_and_nothing_else(desk):
    board = desk.unix_board()
    use = "import tropism.runtime, tropism_boards.xrp; print(tropism.UCB1(3).arms)"
    command = [sys.executable, "-c", HASTY_MPREMOTE, "connect", board.port, "mip", "install", MANIFEST]
    printed = subprocess.run([*command, "+", "exec", use], capture_output=True, text=True, check=True).stdout
    assert printed.split()[-1] == "3"
    assert set(board.files()) == set(library(SOURCE)), "run: uv run python .ci/manifest.py"
