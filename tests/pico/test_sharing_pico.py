"""A built robot, whose start-up code has been unloaded, is given trials as it drives."""

import random

import pytest

from rig import Rig
from tropism_host.events import Saved, Shared, Unshared
from tropism_host.runs.replay import Replay

PROGRAM = """
    from tropism import State

    def go(effort):
        def behaviour(bot):
            while True:
                yield bot.drive(effort, effort)
        return behaviour

    STATES = [State("s", [("a", go(30)), ("b", go(50))], trial_ms=400, reward=lambda bot: 5, clues=["floor"])]
"""


@pytest.mark.sweep
def test_it_learns_them_and_replay_confirms_its_decisions():
    rig, luck = Rig(PROGRAM), random.Random(1)
    rig.rejoin()
    rig.start()
    missed = rig.health().missed_ticks
    for count in range(1, 21):
        fine = luck.randrange(1_000_000)
        assert "code" not in rig.command("share", 0, count % 2, 7, count, 2**31, fine, luck.randrange(1000))
        rig.wait_for(Shared, lambda event, count=count: event.count == count, already=True)
    assert rig.health().missed_ticks == missed
    rig.command("stop")
    rig.wait_for(Saved, already=True)
    rig.start()
    rig.command("unshare", 0)
    assert rig.wait_for(Unshared, already=True).trials == [10, 10]
    assert rig.health().running
    replay = Replay()
    for event in rig.events:
        replay.add(event)
    assert (replay.difference, replay.verdict) == (None, "confirmed")
