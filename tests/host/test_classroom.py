"""Several robots behind one host."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from pupil import cables, launch, pupil, running
from served import serve, until
from tropism.errors import TropismError
from tropism_host.runs.classroom import Classroom
from tropism_host.runs.recording import Recording
from tropism_host.runs.replay import check_recording


def test_all_start_and_stop_and_one_that_is_away_is_stopped_when_it_is_back():
    lines, said = cables(3), []
    with Classroom(lines, say=said.append) as room:
        room.start_all()
        until(lambda: all(seat.history.running for seat in room.seats))
        lines[0].plugged = False
        room.stop_all()
        until(lambda: running(lines) == [True, False, False] and said)
        assert said[0].startswith("cable0: not stopped yet")
        lines[0].plugged = True
        until(lambda: not any(running(lines)))


def test_a_robot_may_come_late_and_leaving_stops_only_those_started_here():
    lines, said = cables(2), []
    lines[1].plugged = False
    with Classroom(lines, say=said.append) as room:
        room.tell_of_links()
        assert said[0].startswith("cable1: waiting for the robot")
        room.start_all()
        until(lambda: running(lines)[0] and len(said) == 2)
        lines[1].robot.runtime.start("button")
        lines[1].plugged = True
        until(lambda: room.seats[1].history.running)
    assert running(lines) == [False, True]


def test_an_empty_room_and_a_port_given_twice_are_errors():
    lines = cables(2)
    with pytest.raises(TropismError, match="cable0 is given twice"):
        Classroom([lines[0], lines[0]])
    for cable in lines:
        cable.plugged = False
    with pytest.raises(TropismError, match=r"no robot answers:\n.*cable0.*\n.*cable1"):
        Classroom(lines).open()


def served_robots(stack, count):
    states = [pupil(reward=lambda bot: 5, trial_ms=2000) for _ in range(count)]
    robots = [stack.enter_context(serve(states[n], "socket://127.0.0.1:0")) for n in range(count)]
    for number, robot in enumerate(robots):
        robot.boots = 10 * number
        robot.reboot()
    return robots


def scored(robot):
    return sum(map(robot.bench.policy().count, range(4)))


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("command", [["share"], ["monitor", "--share"]])
def test_the_commands_share_record_and_stop_what_they_started(tmp_path, command):
    with ExitStack() as stack:
        robots = served_robots(stack, 3)
        ports = [robot.address for robot in robots]
        with launch(*command, *ports, "--start", "--json", "--record", tmp_path / "run.mcap") as process:
            output = stack.enter_context(ThreadPoolExecutor(1)).submit(process.communicate)
            until(lambda: min(map(scored, robots)) > 15)
            process.send_signal(signal.SIGINT)
            out, err = output.result(60)
        assert (process.returncode, [robot.runtime.running for robot in robots]) == (0, [False] * 3), err
        played = [sum(robot.runtime.learners[0].played[::2]) for robot in robots]
        assert list(map(scored, robots)) == [sum(played)] * 3
    if command == ["share"]:
        assert [it["given"] for it in json.loads(out)["robots"].values()] == played
    else:
        assert {json.loads(line)["port"] for line in out.splitlines()} == set(ports)
    assert check_recording(Recording(tmp_path / "run-3.mcap")).verdict == "confirmed"
