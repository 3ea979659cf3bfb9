"""A robot that still runs d835360, whose firmware is in released/firmware.zip, with today's host."""

import subprocess
import sys
import threading
from itertools import islice
from pathlib import Path

import pytest

from pupil import cables
from served import until
from tropism.link import wire
from tropism_host.events import Score
from tropism_host.link.session import Session
from tropism_host.runs.classroom import Classroom

ROBOT = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[1] / "released/firmware.zip")!r})
import tropism
from bench import Bench, steady
assert "firmware.zip" in tropism.__file__
arms = [("a", steady(10)), ("b", steady(20))]
robot = Bench([tropism.State("s", arms, trial_ms=400, reward=tropism.HOST)], started=False)
port = robot.board.port
for line in sys.stdin:
    port.inbound += bytes.fromhex(line)
    robot.tick()
    print(robot.motors[0], b"".join(port.outbound).hex(), flush=True)
    port.outbound.clear()
"""


class ReleasedRobot:
    """A transport, each of whose reads is one tick of the robot."""

    address = "released"

    def __init__(self, process):
        self.process, self.unsent, self.lock, self.effort = process, b"", threading.Lock(), 0

    def open(self):
        pass

    def close(self):
        pass

    def write(self, data):
        with self.lock:
            self.unsent += data

    def read(self):
        with self.lock:
            data, self.unsent = self.unsent, b""
        print(data.hex(), file=self.process.stdin, flush=True)
        effort, _, said = self.process.stdout.readline().partition(" ")
        self.effort = int(effort)
        threading.Event().wait(0.001)
        return bytes.fromhex(said)


@pytest.fixture
def joined():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "ascii"}
    with subprocess.Popen([sys.executable, "-c", ROBOT], **pipes) as process:
        robot = ReleasedRobot(process)
        session = Session(robot)
        session.open()
        yield robot, session
        session.close()


def test_it_takes_rewards_and_stops(joined):
    robot, session = joined
    seen = []
    session.listeners.append(seen.append)
    session.teaching = True
    session.start()
    until(lambda: sum(getattr(event, "waiting", False) for event in seen) >= 2)
    trials = list(islice((event for event in seen if getattr(event, "waiting", False)), 2))
    assert [session.reward(trial, 730) for trial in (*trials, trials[0])] == [True, True, False]
    until(lambda: [event.reward for event in seen if isinstance(event, Score)] == [730, 730])
    assert robot.effort
    session.stop()
    assert (robot.effort, session.running) == (0, False)


@pytest.mark.parametrize("lead", [0, 1, 2, 100_000])
def test_it_obeys_a_stop_and_a_start_whatever_numbers_another_host_has_used(joined, lead):
    robot, session = joined
    numbers, write = [], robot.write
    robot.write = lambda data: (numbers.append(wire.decode(data.split(b"\r")[-2])[2][0]), write(data))
    session.freeze(False)
    write(wire.encode(session.hello.boot, ("start", numbers[-1] + lead + 1)))
    until(lambda: session.running and robot.effort)
    session.stop()
    assert robot.effort == 0
    session.start()
    until(lambda: robot.effort)


def test_it_is_told_of_and_learns_alone_among_robots_that_share():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "ascii"}
    said = []
    with subprocess.Popen([sys.executable, "-c", ROBOT], **pipes) as process:
        robot = ReleasedRobot(process)
        with Classroom([robot, *cables(2, reward=lambda bot: 1)], share=True, say=said.append) as room:
            room.start_all()
            until(lambda: robot.effort and room.seats[1].sharer.received > 3)
            room.tell_of_links()
        assert said == ["released runs a Tropism that cannot share, so it learns alone. Flash it again."]
        assert (robot.effort, room.seats[0].history.health.damaged_to_robot) == (0, 0)
