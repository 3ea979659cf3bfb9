"""One seed and one sensor trace give the same run, line for line, on every interpreter."""

from tropism_host.project.programs import find_program

FORAGER = find_program("forager")
SCRIPT = """
from binascii import crc32
from bench import Bench, Board
from tropism.programs.forager import STATES

board = Board()
board.max_effort, board.slew = 80, 500
robot = Bench([state.replace(trial_ms=state.trial_ms // 8) for state in STATES], seed=2026, board=board)
noise = efforts = 1
for tick in range(1200):
    if tick % 6 == 0:
        noise = noise * 75 % 65537
        board.range_mm = 100 if noise % 40 == 0 else 900
        board.floor = 900 if noise % 13 == 1 else 100
    efforts = crc32(repr(robot.tick()).encode(), efforts)
    for line in board.port.outbound:
        if b" choose " in line or b" trial " in line:
            print(line.decode().strip())
    board.port.outbound.clear()
print(efforts, robot.runtime.error, [learner.policy.dump() for learner in robot.runtime.learners])
"""


def test_forager_decides_as_on_cpython(micropython, run_script):
    source = SCRIPT.replace(
        "from tropism.programs.forager import STATES", FORAGER.read_text(encoding="utf-8")
    )
    expected = run_script("cpython", source)
    assert min(expected.count('"evade"'), expected.count('"forage"')) >= 10
    assert run_script(micropython, source) == expected
