"""The monitor without a terminal: a line for each event, plain or JSON."""

import errno
import json
import sys
import threading
from collections.abc import Callable
from queue import Full, Queue

import msgspec

from tropism_host import events
from tropism_host.events import AnyEvent
from tropism_host.link.waiting import wait_until
from tropism_host.runs.run_clock import clock_text
from tropism_host.views.monitor.words import figure, mark, news, reading, result
from tropism_host.views.terminal import err, plain

MAX_UNREAD = 10_000


class Lines:
    """A thread of its own does the writing, so that a reader who stalls cannot hold up a stop."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._unread: Queue[AnyEvent] = Queue(MAX_UNREAD)
        self._dropped = 0
        self._sense: events.Sense | None = None
        self._trials: dict[tuple[str, str], int] = {}
        self._error: OSError | None = None
        self._writer = threading.Thread(target=self._write, name="tropism output", daemon=True)
        self._writer.start()

    def observe(self, event: AnyEvent) -> None:
        try:
            self._unread.put_nowait(event)
        except Full:
            self._dropped += 1

    def say(self, text: str) -> None:
        err.print(plain(text))

    def show(self, goes_on: Callable[[], bool]) -> None:
        while self._writer.is_alive() and goes_on():
            self._writer.join(0.05)

    def finish(self) -> None:
        wait_until(lambda: not (self._writer.is_alive() and self._unread.unfinished_tasks), 2)
        if self._error:
            raise self._error
        if self._writer.is_alive() and (dropped := self._dropped + self._unread.unfinished_tasks):
            self.say(f"{dropped} events were left out, because the output was not read in time.")

    def _write(self) -> None:
        try:
            # Not sys.stdout: Python cannot exit while a thread is stuck in that.
            with open(1, "w", encoding="utf-8", closefd=False) as output:
                while True:
                    event = self._unread.get()
                    if (
                        line := json.dumps(msgspec.to_builtins(event))
                        if self._as_json
                        else self._plain(event)
                    ):
                        print(line, file=output, flush=True)
                    self._unread.task_done()
        except OSError as error:
            # Windows reports a closed pipe as an invalid argument.
            if not isinstance(error, BrokenPipeError) and (sys.platform, error.errno) != (
                "win32",
                errno.EINVAL,
            ):
                self._error = error

    def _plain(self, event: AnyEvent) -> str | None:
        text = news(event) or self._routine(event)
        return text and f"{clock_text(event.robot_ms)}  " + plain(text).replace("\n", "\n    ")

    def _routine(self, event: AnyEvent) -> str:
        match event:
            case events.Print():
                return f"print: {event.text}"
            case events.Control():
                return f"control: {event.state} {event.behaviour}" if event.state else "control: nobody"
            case events.Choice() | events.Trial() | events.Score():
                what = "begins" if isinstance(event, events.Choice) else result(event)
                return f"trial {event.id}: {event.state} {event.behaviour}{mark(event.how)} {what}"
            case events.Stats() if self._trials.get((event.state, event.behaviour)) != event.trials:
                self._trials[event.state, event.behaviour] = event.trials
                return (
                    f"learned: {event.state} {event.behaviour} trials={event.trials} "
                    f"mean={figure(event.mean)} estimate={figure(event.estimate)} bonus={figure(event.bonus)}"
                )
            case events.Saved():
                return "saved its memory"
            case events.Sense():
                self._sense = event
            case events.Health() if sense := self._sense:
                sensors = " ".join(f"{name}={reading(value)}" for name, value in sense.sensors.items())
                losses = event.damaged_to_robot + event.damaged_to_host + event.dropped_by_robot
                return (
                    f"status: motors={sense.left},{sense.right} {sensors} reaction_us={event.reaction_us} "
                    f"missed_ticks={event.missed_ticks} lost_lines={losses} unanswered={event.unanswered}"
                )
        return ""
