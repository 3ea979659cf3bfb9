"""docs/rewards.md and examples/, run as they are written."""

import io
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from pupil import address_in, launch
from served import serve, until
from tropism_host import connect
from tropism_host.rewards.amounts import Scale, Unusable
from tropism_host.rewards.sheet import Sheet

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/rewards.md").read_text(encoding="utf-8")
PROGRAM, CHILD, SCRIPT = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def states():
    names = {}
    exec(PROGRAM, names)
    return [state.replace(trial_ms=400) for state in names["STATES"]]


def test_the_formats():
    tables = re.findall(r"```(?:csv|jsonl)\n(.*?)```", PAGE, re.DOTALL)
    rewards = [[(row.trial, int(row.reward)) for row in Sheet(io.StringIO(table), "")] for table in tables]
    assert rewards == 3 * [[("kmwzbd-17", 730), ("kmwzbd-18", 0)]]


def test_the_table_of_decimals():
    table = re.findall(r"^\| `([\d.]+)` \| (?:`(\d+)` )?\| (\w+)(.*)\|$", PAGE, re.MULTILINE)
    assert len(table) == 6
    for text, factor, reward, remark in table:
        scale = Scale(float(factor) if factor else None)
        scale.notice(text)
        if reward == "refused":
            with pytest.raises(Unusable):
                scale.apply(text, 0, 1000)
        else:
            assert scale.apply(text, 0, 1000) == (int(reward), "rounded" in remark)


def test_the_script(tmp_path, monkeypatch):
    with serve(states(), address_in(tmp_path)) as served:
        monkeypatch.setattr(sys, "argv", ["teach.py", served.address])
        exec(SCRIPT, {})
    assert [served.bench.policy().mean(arm) for arm in range(3)] == [0, 1000, 0]
    assert not served.runtime.running


def test_the_child(tmp_path):
    (tmp_path / "child.py").write_text(CHILD, encoding="utf-8")
    command = f'"{sys.executable}" "{tmp_path / "child.py"}"'
    with serve(states(), address_in(tmp_path)) as served:
        with launch("reward", served.address, "--exec", command) as process:
            until(lambda: all(served.bench.policy().count(arm) for arm in range(3)))
            served.bench.board.pressed = True
            assert process.wait(60) == 0
        assert [served.bench.policy().mean(arm) for arm in range(3)] == [0, 1000, 0]


def test_the_tracker_scores_by_time_and_skips_what_the_camera_missed(tmp_path, monkeypatch, capsys):
    log = tmp_path / "positions.csv"
    log.write_text("time,x_mm,y_mm\n10,0,0\n11,900,0\n12,300,400\n20,0,0\n21,5", encoding="utf-8")
    trials = [
        {"id": "a", "start_time": 10.1, "end_time": 11.9},
        {"id": "b", "start_time": 12, "end_time": 16},
    ]
    monkeypatch.setattr(sys, "stdin", map(json.dumps, trials))
    runpy.run_path(str(ROOT / "examples/tracker.py"))["main"](log)
    assert [json.loads(line)["reward"] for line in capsys.readouterr().out.splitlines()] == [0.5, "skip"]


def test_the_tracker_teaches_the_simulated_robot_to_travel(tmp_path):
    log, tracker = tmp_path / "positions.csv", ROOT / "examples/tracker.py"
    (tmp_path / "thirty.py").write_text(
        "import itertools, runpy, sys\n"
        "sys.stdin = itertools.islice(sys.stdin, 30)\n"
        f"runpy.run_path({str(tracker)!r}, run_name='__main__')\n",
        encoding="utf-8",
    )
    arguments = [sys.executable, ROOT / "examples/camera.py", address_in(tmp_path), log, "20"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, encoding="utf-8") as camera:
        try:
            port = camera.stdout.readline().removeprefix("The robot is on ").strip()
            command = f'"{sys.executable}" "{tmp_path / "thirty.py"}" "{log}"'
            with launch("reward", port, "--exec", command, "--scale", 1000) as process:
                assert process.wait(120) == 0, process.stderr.read()
            with connect(port) as robot:
                learned = {it.name: it for it in robot.hello.states[1].behaviours}
        finally:
            camera.kill()
    assert max(learned, key=lambda name: learned[name].trials) == "cruise"
    assert learned["pirouette"].total / learned["pirouette"].trials < 200
