import math
import re
import threading
from pathlib import Path

import pytest

from tropism import State
from tropism.behaviours import bounce, cruise
from tropism.errors import ProgramError, TropismError
from tropism_sim import supervisor
from tropism_sim.board import FULLY_EQUIPPED
from tropism_sim.testing import simulate

DOCS = Path(__file__).parents[2] / "docs"
HEAD = "import sys, time\nfrom tropism import State\n"
TAIL = '\nSTATES = [State("go", [go])]\n'


@pytest.fixture
def program(tmp_path):
    def write(body, encoding="utf-8"):
        (tmp_path / "mine.py").write_bytes((HEAD + body + TAIL).encode(encoding))
        return tmp_path / "mine.py"

    return write


def test_a_seed_repeats_a_run_exactly():
    first, again, other = (simulate(world="predator", minutes=0.5, seed=seed) for seed in (7, 7, 8))
    assert first == again
    assert first.path != other.path


def test_every_trial_is_in_the_result_and_in_the_tallies():
    result = simulate(minutes=1, force={"forage": "spiral"})
    assert result.favourite("forage") == "spiral"
    assert result.states["forage"]["cruise"] == (0, None)
    assert result.states["forage"]["spiral"] == (12, pytest.approx(result.mean("forage"), abs=0.001))
    assert len(result.rewards("forage")) == 12


def test_a_policy_replaces_that_of_every_state_with_a_choice():
    asked = []

    class Last:
        def __init__(self, arms, **_):
            asked.append(arms)

        def select(self):
            return 1

        def update(self, arm, reward):
            pass

    halt = State("halt", [cruise], when=lambda bot: False)
    go = State("go", [cruise, bounce], reward=lambda bot: 7, trial_ms=600)
    result = simulate([halt, go], minutes=0.05, policy=Last)
    assert asked == [2]
    assert result.states["go"] == {"cruise": (0, None), "bounce": (5, 7)}
    assert math.isnan(result.mean("halt"))


def test_a_board_gives_its_speed_and_sensors():
    def distance(board):
        return simulate([State("go", [cruise])], minutes=0.03, board=board).distance_mm

    assert distance("xrp") / distance("pico") == pytest.approx(280 / 350, rel=0.02)
    odd = FULLY_EQUIPPED.replace(sensors={"smell": FULLY_EQUIPPED.parts["floor"]}, low_battery_mv=0)
    sniff = State("go", [cruise], reward=lambda bot: bot.smell + 1, trial_ms=100)
    assert simulate([sniff], minutes=0.01, board=odd).mean("go") == 1


def test_the_sonar_has_news_every_60_ms():
    ranges = []
    simulate([State("go", [cruise], reward=lambda bot: ranges.append(bot.range_mm) or 0)], minutes=0.04)
    changes = [tick for tick in range(1, len(ranges)) if ranges[tick] != ranges[tick - 1]]
    assert len(changes) > 30
    assert len({tick % 3 for tick in changes}) == 1


def test_prints_are_kept_and_a_file_from_windows_runs(program, capsys):
    path = program(
        "print('grüß', 1)\r\ndef go(bot):\r\n\tprint('off')\r\n\tyield bot.drive(9, 9, 9000)", "utf-8-sig"
    )
    assert simulate(path, minutes=0.01).prints == ["grüß 1", "off"]
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def go(bot)\n    yield", "mine.py, line 3: SyntaxError"),
        ("import machine", "mine.py, line 3: ModuleNotFoundError: No module named 'machine'"),
        ("from tropism import *\ngo = UCB1", "line 4: NameError: .* Write `from tropism import UCB1`"),
        ("sys.exit(3)", "mine.py, line 3: SystemExit: 3"),
        ("def go(bot):\n    yield\n    yield 1 // 0", "mine.py, line 5, in go: ZeroDivisionError"),
        ("def go(bot):\n    yield\n    sys.exit()", "mine.py, line 5, in go: SystemExit"),
        ("def go(bot):\n    yield bot.drive(bot.bump_left, 0)", "line 4, in go: .* no sensor bump_left"),
        ("def go(bot):\n    bot.drive(1, 1)", "mine.py, line 4, in go: .* plain function"),
        ("def go(bot):\n try:\n  yield bot.drive(1, 1, 9000)\n finally:\n  oops", "line 7, in go: NameError"),
        ("go = 3", "mine.py, line 4: state 'go'"),
        (
            "from tropism.behaviours import cruise\ngo = 'x', lambda bot: cruise(bot, None)",
            "in cruise: TypeError",
        ),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(program, body, message):
    with pytest.raises(ProgramError, match=message):
        simulate(program(body), minutes=0.01, board="pico")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def go(bot):\n    yield\n    while True: bot.drive(1, 1)", "mine.py, line 5, in go"),
        ("def go(bot):\n    while True: pass", "mine.py, line 4, in go"),
        ("while True: time.sleep(0.01)", "mine.py, line 3"),
    ],
)
def test_a_hang_is_named_and_ended(program, monkeypatch, body, message):
    monkeypatch.setattr(supervisor, "PATIENCE_S", 0.5)
    simulate(program("def go(bot): yield"), minutes=0.001)  # So that no import is mistaken for the hang.
    before = set(threading.enumerate())
    with pytest.raises(ProgramError, match=message + ": the program hangs here"):
        simulate(program(body), minutes=0.01)
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minutes": 0}, "minutes must be above 0"),
        ({"minutes": math.nan}, "minutes must be above 0"),
        ({"minutes": 1e9}, "at most 10000"),
        ({"seed": -1}, "seed must be from 0"),
        ({"force": {"forage": "fly"}}, "no state 'forage' with a behaviour 'fly'"),
        ({"program": "missing.py"}, "no program missing.py.*forager, starter"),
    ],
)
def test_a_bad_argument_is_refused(options, message):
    with pytest.raises(TropismError, match=message):
        simulate(**options)


def test_the_world_in_the_manual_loads(tmp_path):
    (world,) = re.findall(r"```toml\n(.*?)```", (DOCS / "simulator.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "kitchen.toml").write_text(world)
    assert simulate(world=tmp_path / "kitchen.toml", minutes=0.1).distance_mm > 200


def test_the_tests_in_the_manual_pass(tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "behaviours.md").read_text("utf-8"), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    Path("program.py").write_text(blocks[0])
    names = {}
    exec(blocks[-1], names)
    tests = [test for name, test in names.items() if name.startswith("test_")]
    assert tests
    for test in tests:
        test()
