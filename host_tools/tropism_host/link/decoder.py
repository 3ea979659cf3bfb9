"""Turns a robot's bytes into events, with its journal whole and in order. It does no input or output."""

import re
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from tropism.errors import TropismError
from tropism.link import wire
from tropism_host import events
from tropism_host.events import AnyEvent, Entry, Health, Hello, Lost, Print
from tropism_host.link.frames import Description, named_fields
from tropism_host.link.timeline import Timeline

MAX_LINE = 8192
_MAX_HELD = 1024
_FRAME_DEBRIS = re.compile(rb"#t\d+ \w{6} |\]\*[0-9a-f]{7}")
_EVENTS: dict[str, Callable[..., AnyEvent]] = {
    "start": events.Started,
    "stop": events.Stopped,
    "choose": events.Choice,
    "trial": events.Trial,
    "score": events.Score,
    "change": events.Change,
    "freeze": events.Freeze,
    "force": events.Force,
    "saved": events.Saved,
    "note": events.Note,
    "control": events.Control,
    "sense": events.Sense,
    "stats": events.Stats,
    "health": events.Health,
}


class Decoder:
    """`request` picks the description to trust: 0 is the greeting, for a stream read from boot on.

    On a line that can lose frames, give an unused `request` and keep sending what `wanted` returns.
    Replies to commands go to `on_reply`. `after` is the boot and the last journal entry that an earlier
    connection heard: the entries since then are recovered, and come before the `Hello`.
    """

    def __init__(
        self,
        request: int = 0,
        on_reply: Callable[[dict[str, Any]], None] = lambda _: None,
        after: tuple[str, int] | None = None,
    ) -> None:
        self._after = after
        self.hello: Hello | None = None
        self.newest_command = 0
        self.frames = 0
        self._on_reply = on_reply
        self._lines = wire.Lines(MAX_LINE)
        self._damaged = 0
        self._request = request
        self._description: Description | None = None
        self._needs_description = True
        self._timeline = Timeline(0, 0.0)
        self._next = 1
        self._newest = self._oldest = 0
        self._held: dict[int, AnyEvent] = {}
        self._held_hello: Hello | None = None

    def feed(self, data: bytes, now: float) -> list[AnyEvent]:
        """The events that `data`, which arrived at host time `now`, completes."""
        found: list[AnyEvent] = []
        for line in self._lines.feed(data):
            try:
                boot, kind, fields = wire.decode(line)
                found += self._text(line[: line.find(wire.MARK)], now)
                found += self._frame(boot, kind, fields, now)
                self.frames += 1
            except wire.OtherVersion as other:
                raise TropismError(
                    f"the robot speaks protocol version {other.args[0]} and this Tropism speaks "
                    f"{wire.VERSION}; run `tropism flash` again, or install the robot's version"
                ) from None
            except ValueError:
                if _FRAME_DEBRIS.search(line):
                    self._damaged += 1
                else:
                    found += self._text(line, now)
        return found

    def wanted(self) -> tuple[str, int, int] | None:
        """The request that would fill the first gap in what is known."""
        if self._needs_description:
            return "describe", self._request, (self._description and self._description.first_missing()) or 0
        if self._next <= self._newest:
            return "resend", self._next, min(self._held, default=self._newest + 1) - 1
        return None

    def _text(self, line: bytes, now: float) -> list[AnyEvent]:
        text = line.decode(errors="replace")
        return [Print(host_time=now, robot_ms=self._timeline.now_ms, text=text)] if text else []

    def _frame(self, boot: str, kind: str, fields: list[Any], now: float) -> list[AnyEvent]:
        if kind == "about":
            return self._about(boot, fields, now)
        named = named_fields(kind, fields)
        if kind in ("ok", "no"):
            self._on_reply(named)
            return []
        if self.hello is None or boot != self.hello.boot:
            # A reboot, or a straggler from before one. Only a fresh description can tell which.
            self._needs_description = True
            return []
        if kind == "gone":
            self._oldest = max(self._oldest, named["oldest"])
            return self._release(now)
        event = self._event(self.hello, kind, named, now)
        if isinstance(event, Entry | Health):
            self._newest = max(self._newest, event.number)
        if not isinstance(event, Entry):
            return [event]
        if event.number == self._next or (event.number > self._next and len(self._held) < _MAX_HELD):
            self._held[event.number] = event
        return self._release(now)

    def _event(self, hello: Hello, kind: str, named: dict[str, Any], now: float) -> AnyEvent:
        timeline = self._timeline
        robot_ms = named["robot_ms"] = timeline.place(named["robot_ms"], now)
        for name in ("reward", "mean", "estimate", "bonus"):
            if named.get(name) is not None:
                named[name] /= 1000
        if "id" in named:
            named["id"] = f"{hello.boot}-{named['id']}"
        if kind == "choose" and named["chance"] is not None:
            named["chance"] /= 10_000
        elif kind == "trial":
            end_ms = robot_ms + hello.tick_ms
            start_ms = end_ms - named.pop("span_ms")
            named |= {"start_ms": start_ms, "start_time": timeline.host_time(start_ms)}
            named |= {"end_ms": end_ms, "end_time": timeline.host_time(robot_ms)}
        elif kind == "sense":
            readings = (value if isinstance(value, int | float) else None for value in named["sensors"])
            named["sensors"] = dict(zip(hello.sensors, readings, strict=True))
        elif kind == "health":
            named["damaged_to_host"] = self._damaged + self._lines.too_long
        return _EVENTS[kind](host_time=timeline.host_time(robot_ms), **named)

    def _about(self, boot: str, fields: list[Any], now: float) -> list[AnyEvent]:
        if fields[:1] != [self._request]:
            self._needs_description |= self.hello is not None and boot != self.hello.boot
            return []
        if self._description is None or self._description.boot != boot:
            self._description = Description(boot, self._request)
        description = self._description
        description.add(fields)
        if description.first_missing() is not None:
            return []
        hello = description.hello(now)
        self.newest_command = description.newest_command
        self._description, self._needs_description = None, False
        self._request += bool(self._request)
        if self.hello is None and self._after and self._after[0] == boot:
            self.hello, self._timeline, self._next = hello, Timeline(hello.robot_ms, now), self._after[1] + 1
        if self.hello is not None and boot == self.hello.boot:
            self._held_hello = replace(hello, robot_ms=self._timeline.place(hello.robot_ms, now))
            self._newest = max(self._newest, hello.number)
            return self._release(now)
        self._oldest, self._held_hello = self._newest + 1, None
        remains = self._release(now)
        self.hello, self._needs_description = hello, False
        self._timeline = Timeline(hello.robot_ms, now)
        self._next, self._newest, self._oldest = hello.number + 1, hello.number, 0
        return [*remains, hello]

    def _release(self, now: float) -> list[AnyEvent]:
        """The held events whose turn has come, with a `Lost` for each gap that can never be filled."""
        released: list[AnyEvent] = []
        while True:
            if (hello := self._held_hello) and hello.number < self._next:
                self._held_hello = None
                if hello.number == self._next - 1:
                    self._needs_description = False
                    released.append(hello)
            elif self._next in self._held:
                released.append(self._held.pop(self._next))
                self._next += 1
            elif self._next < self._oldest:
                resume = min([self._oldest, *self._held, *([hello.number + 1] if hello else [])])
                now_ms = self._timeline.now_ms
                released.append(Lost(host_time=now, robot_ms=now_ms, first=self._next, last=resume - 1))
                self._next, self._needs_description = resume, True
            else:
                return released
