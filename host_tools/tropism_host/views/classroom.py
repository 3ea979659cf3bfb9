"""`tropism share`, and `tropism monitor` with several ports."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tropism_host.events import AnyEvent, Hello, Stopped
from tropism_host.link.waiting import wait_until
from tropism_host.runs.classroom import Classroom, Seat
from tropism_host.views.monitor.lines import Lines
from tropism_host.views.monitor.tty import has_terminal
from tropism_host.views.monitor.watch import Screen
from tropism_host.views.terminal import err, out, print_json
from tropism_host.views.wording import counted, event_text


def monitor_all(
    room: Classroom, start: bool, record: Path | None, overwrite: bool, as_json: bool, in_browser: bool
) -> None:
    screen: Screen
    if in_browser:
        from tropism_host.views.live.robots import LivePage

        screen = LivePage([seat.session for seat in room.seats], room.release)
    elif not as_json and has_terminal(rewards_on_stdin=False):
        from tropism_host.views.monitor.roster import Roster

        screen = Roster(room)
    else:
        screen = lines = Lines(as_json)
        for seat in room.seats:
            seat.listeners.append(partial(lines.observe, port=seat.name))
    room.say = screen.say
    try:
        with room.attend(start, record, overwrite) as time_to_leave:
            screen.show(partial(_goes_on, room, time_to_leave))
    finally:
        screen.finish()


def share_until_told(
    room: Classroom, start: bool, record: Path | None, overwrite: bool, as_json: bool
) -> None:
    news: list[str] = []
    room.say = news.append

    def note(seat: Seat, event: AnyEvent) -> None:
        if isinstance(event, Hello | Stopped):
            news.append(f"{seat.name}: {event_text(event)}")

    def tell() -> None:
        while news:
            err.print(news.pop(0))

    def is_over() -> bool:
        tell()
        return not _goes_on(room, time_to_leave)

    for seat in room.seats:
        seat.listeners.append(partial(note, seat))
    try:
        with room.attend(start, record, overwrite) as time_to_leave:
            hint = "" if start else " Start each robot with its button, or give --start."
            news.append(f"Sharing between {counted(len(room.seats), 'robot')}, until Ctrl-C.{hint}")
            wait_until(is_over, math.inf)
    finally:
        tell()
    _print_counts({seat.name: _counts(seat) for seat in room.seats}, as_json)


def _goes_on(room: Classroom, time_to_leave: Callable[[], bool]) -> bool:
    room.tell_of_links()
    return not time_to_leave()


def _counts(seat: Seat) -> dict[str, Any]:
    assert seat.sharer
    sharer = seat.sharer
    missed = sharer.missed + sharer.waiting
    return {"given": sharer.given, "received": sharer.received, "missed": missed, "alone": list(sharer.apart)}


def _print_counts(robots: dict[str, dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json({"robots": robots})
        return
    for name, it in robots.items():
        text = f"{name} gave {counted(it['given'], 'trial')} and received {it['received']:,}"
        text += f"; {it['missed']:,} did not reach it" if it["missed"] else ""
        text += f"; it learned {', '.join(it['alone'])} alone" if it["alone"] else ""
        out.print(text + ".")
