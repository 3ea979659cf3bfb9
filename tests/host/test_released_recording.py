"""A recording made with d835360, beside what that version reported of it.

It is 90 seconds of `forager`, with AdaptiveUCB in the state evade and UCB1 in forage.
"""

import json
from pathlib import Path

from tropism_host.events import Choice
from tropism_host.runs.recording import Recording, read_history
from tropism_host.runs.replay import check_recording
from tropism_host.views.page import write_page
from tropism_host.views.spreadsheet import trials_csv

PATH = Path(__file__).parents[1] / "released" / "recording.mcap"


def holds(now, before):
    """Whether `now` has all that `before` had. It may have further keys."""
    if isinstance(before, dict):
        return all(holds(now[key], value) for key, value in before.items()) and bool(now) == bool(before)
    return now == before


def test_it_opens_whole_and_reports_as_before(tmp_path):
    history = read_history(PATH)
    assert history.ending is None
    assert holds(history.summary(), json.loads(PATH.with_suffix(".json").read_text(encoding="utf-8")))
    assert trials_csv(history) == PATH.with_suffix(".csv").read_text(encoding="utf-8")
    write_page(history, tmp_path / "page.html")
    assert "Where it went" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_replay_confirms_ucb1_and_finds_no_difference():
    replay = check_recording(Recording(PATH))
    assert replay.difference is None
    assert (
        replay.confirmed >= sum(isinstance(it, Choice) and it.state == "forage" for it in Recording(PATH)) > 9
    )
