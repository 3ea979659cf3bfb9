"""Wherever a stop falls, a start that was asked for before it leaves no robot running."""

import pytest

from tropism_host.link.starts import Starts


@pytest.mark.parametrize(
    ("stop_comes", "sent"),
    [("earlier", ["start"]), ("before it leaves", []), ("on its way", ["start", "stop"])],
)
def test_a_stop_wins_over_an_earlier_start(stop_comes, sent):
    starts, heard = Starts(), []

    def reach(moment):
        if moment == stop_comes:
            starts.call_off()

    class Robot:
        def start(self):
            reach("on its way")
            heard.append("start")

        def stop(self):
            heard.append("stop")

    reach("earlier")
    start = starts.plan()
    reach("before it leaves")
    start(Robot())
    assert heard == sent
