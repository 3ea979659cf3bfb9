"""A session outlives the loss of its port."""

import threading
from types import SimpleNamespace

import pytest
from serial.tools import list_ports

from bench import Bench
from pupil import Cable, pupil
from served import until
from tropism.errors import TropismError
from tropism_host import RobotError
from tropism_host.events import Entry, Hello, Trial
from tropism_host.link.ports import find_again
from tropism_host.link.session import Session


@pytest.fixture
def cable():
    return Cable(Bench(pupil(), started=False))


def test_a_stop_is_owed_until_the_robot_is_back(cable):
    session = Session(cable, last_chance=0.05)
    session.open()
    session.start()
    cable.plugged = False
    until(lambda: session.trouble)
    with pytest.raises(RobotError, match="plugged"):
        session.stop()
    cable.plugged = True
    until(lambda: not cable.robot.runtime.running and not session.trouble)
    session.start()
    cable.plugged = False
    with pytest.raises(RobotError, match="may still be driving"):
        session.close()


def test_a_listener_that_is_stuck_does_not_hold_up_a_stop(cable):
    session, stuck, free = Session(cable), threading.Event(), threading.Event()
    session.listeners.append(lambda event: isinstance(event, Trial) and (stuck.set(), free.wait(60)))
    session.open()
    session.start()
    assert stuck.wait(60)
    stopper = threading.Thread(target=session.stop)
    stopper.start()
    until(lambda: cable.robot.tick() == (0, 0))
    free.set()
    stopper.join()
    session.close()


def test_a_reward_waits_for_the_cable_and_nothing_is_missed_meanwhile(cable):
    session, seen = Session(cable), []
    session.listeners.append(seen.append)
    session.open()
    session.start()
    trial = until(lambda: next((event for event in seen if isinstance(event, Trial)), None))
    cable.plugged = False
    until(lambda: session.trouble)
    cable.robot.tick(100)
    cable.robot.board.port.outbound.clear()
    threading.Timer(0.1, setattr, [cable, "plugged", True]).start()
    assert session.reward(trial, 5, patience=60)
    session.close()
    numbers = [event.number for event in seen if isinstance(event, Entry)]
    assert numbers == list(range(1, cable.robot.runtime.journal.newest + 1))
    assert sum(isinstance(event, Hello) for event in seen) == 2


def test_a_board_is_found_again_by_its_serial_number(monkeypatch):
    def plug(**boards):
        ports = [
            SimpleNamespace(device=name, serial_number=number, vid=0x2E8A, pid=5, interface=None)
            for name, number in boards.items()
        ]
        monkeypatch.setattr(list_ports, "comports", lambda: ports)

    plug(one="other")
    with pytest.raises(TropismError, match="is unplugged"):
        find_again("one", "mine")
    plug(one="other", two="mine")
    assert find_again("one", "mine") == "two"
