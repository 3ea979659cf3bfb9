"""The fullest lab, with clues and the radio's code, on the emulated XRP Beta."""

import runpy
from pathlib import Path

import pytest

from tropism_host.events import Note, Saved

running_robot = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/bluetooth_heap.py"))[
    "running_robot"
]


@pytest.mark.slow
def test_it_loads_an_hour_of_learning_and_saves_it_while_a_host_joins():
    rig = running_robot()
    assert sum(behaviour.trials for behaviour in rig.hello.states[1].behaviours) > 100
    rig.join()
    rig.send("stop", rig.number())
    assert isinstance(rig.wait_for((Saved, Note)), Saved)
