"""Several robots behind one host."""

import pytest

from bench import Bench
from pupil import Cable, pupil
from served import until
from tropism.errors import TropismError
from tropism_host.runs.classroom import Classroom


def cables(count, **options):
    made = [Cable(Bench(pupil(**options), seed=n, boot=n, started=False)) for n in range(1, count + 1)]
    for number, cable in enumerate(made):
        cable.address = f"cable{number}"
    return made


def running(lines):
    return [cable.robot.runtime.running for cable in lines]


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
