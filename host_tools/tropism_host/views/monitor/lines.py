"""The monitor without a terminal: a line for each event, plain or JSON."""

import errno
import json
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from queue import Full, Queue

import msgspec

from tropism_host import events
from tropism_host.events import AnyEvent
from tropism_host.link.waiting import wait_until
from tropism_host.runs.history import History
from tropism_host.runs.run_clock import clock_text
from tropism_host.views.terminal import err, plain
from tropism_host.views.wording import event_text, number_text

MAX_UNREAD = 10_000


class Lines:
    """A thread of its own does the writing, so that a reader who stalls cannot hold up a stop."""

    def __init__(self, as_json: bool, descriptor: int = 1) -> None:
        self._descriptor = descriptor
        self._as_json = as_json
        self._unread: Queue[tuple[AnyEvent, str]] = Queue(MAX_UNREAD)
        self._dropped = 0
        self._histories: dict[str, History] = defaultdict(lambda: History(keep=1))
        self._error: OSError | None = None
        self._writer = threading.Thread(target=self._write, name="tropism output", daemon=True)
        self._writer.start()

    def observe(self, event: AnyEvent, port: str = "") -> None:
        """With several robots, each line names its `port`."""
        try:
            self._unread.put_nowait((event, port))
        except Full:
            self._dropped += 1

    def say(self, text: str) -> None:
        err.print(text)

    def show(self, goes_on: Callable[[], bool]) -> None:
        while self._writer.is_alive() and goes_on():
            self._writer.join(0.05)

    def finish(self, patience_s: float = 2) -> None:
        wait_until(lambda: not (self._writer.is_alive() and self._unread.unfinished_tasks), patience_s)
        if self._error:
            raise self._error
        if self._writer.is_alive() and (dropped := self._dropped + self._unread.unfinished_tasks):
            self.say(f"{dropped} events were left out, because the output was not read in time.")

    def _write(self) -> None:
        try:
            # Not sys.stdout: Python cannot exit while a thread is stuck in that.
            with open(self._descriptor, "w", encoding="utf-8", closefd=False) as output:
                while True:
                    if line := (self._json if self._as_json else self._plain)(*self._unread.get()):
                        print(line, file=output, flush=True)
                    self._unread.task_done()
        except OSError as error:
            closed_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL
            if not (closed_on_windows or isinstance(error, BrokenPipeError)):
                self._error = error

    def _json(self, event: AnyEvent, port: str) -> str:
        return json.dumps(msgspec.to_builtins(event) | ({"port": port} if port else {}))

    def _plain(self, event: AnyEvent, port: str) -> str:
        text = event_text(event) or self._figures(event, self._histories[port])
        self._histories[port].add(event)
        heading = f"{port and port + '  '}{clock_text(event.robot_ms)}  "
        return text and plain(heading + text).replace("\n", "\n    ")

    def _figures(self, event: AnyEvent, history: History) -> str:
        match event:
            case events.Stats() if state := history.states.get(event.state):
                before = state.reports.get(event.behaviour)
                if not before or before.trials != event.trials:
                    names = ("trials", "mean", "estimate", "bonus")
                    figures = " ".join(f"{name}={number_text(getattr(event, name))}" for name in names)
                    return f"learned: {event.state} {event.behaviour} {figures}"
            case events.Health() if sense := history.sense:
                sensors = " ".join(f"{name}={number_text(it, 'dead')}" for name, it in sense.sensors.items())
                return (
                    f"status: motors={sense.left},{sense.right} {sensors} reaction_us={event.reaction_us} "
                    f"missed_ticks={event.missed_ticks} lost_lines={event.lost_lines} "
                    f"unanswered={event.unanswered}"
                )
        return ""
