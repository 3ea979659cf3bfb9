"""Recordings: a run's events in an MCAP file.

While the run lasts, each event goes straight to the end of the file, so a killed recorder loses nothing
and a long one keeps no index in memory. Closing swaps in a compressed and indexed copy.
"""

import math
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, Any, Self, get_args

import msgspec
from mcap.records import Channel, Header, Message, MessageIndex, Schema
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC, Writer

from tropism import __version__
from tropism.errors import TropismError
from tropism_host.events import AnyEvent, Choice, Control, Event, Hello, Score, Sense, Stats, Trial
from tropism_host.runs.history import History
from tropism_host.runs.messages import from_message, number_fields, schema_of, to_message
from tropism_host.runs.run_clock import RunClock, clock_text

VERSION = 1
_LIBRARY = f"tropism {__version__}"
_SCHEMA_NAME = re.compile(r"tropism\.v(\d+)\.(\w+)")
_KINDS = {kind.__name__: kind for kind in get_args(AnyEvent)}
_CHUNK_BYTES = 16_384  # some ten seconds: the most that a cut takes from a finished file, beyond its end
_MAX_RECORD_BYTES = 64 * 2**20


class Recorder:
    """A context manager. It leaves no file, and harms none, if no event ever comes."""

    def __init__(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        self.path = Path(path)
        if self.path.exists() and not self.path.is_file():
            raise TropismError(f"{path} is not a file. Name a file to record to, such as run.mcap.")
        try:
            self._file = self.path.open("a+b" if overwrite else "x+b")
        except FileExistsError:
            raise TropismError(f"{path} exists already. Choose another name, or add --overwrite.") from None
        self._writer = Writer(self._file, use_chunking=False)
        self._clock = RunClock()
        self._began_ns: int | None = None
        self._schemas: dict[tuple[str, ...], int] = {}
        self._channels: dict[tuple[str, int], int] = {}
        self._indices: dict[tuple[str | None, str | None], dict[str, int]] = {}

    def add(self, event: AnyEvent) -> None:
        host_ns = max(0, round(event.host_time * 1e9))
        if self._began_ns is None:
            self._began_ns = host_ns
            self._file.seek(0)
            self._file.truncate()
            self._writer.start(library=_LIBRARY)
        self._clock.place(event)
        # On the robot's clock, so that a fast simulation plots in its own time and in the events' order.
        log_ns = self._began_ns + self._clock.now_ms * 1_000_000
        data = msgspec.json.encode(self._message(event))
        self._writer.add_message(self._channel(event), log_ns, data, publish_time=host_ns)
        self._file.flush()

    def close(self) -> None:
        if self._file.closed:
            return
        with self._file:
            status = os.fstat(self._file.fileno())
            if not (self.path.exists() and os.path.samestat(status, self.path.stat())):
                return  # moved meanwhile: whatever has its name now is not ours to replace
        if self._began_ns is not None:
            _compact(self.path.resolve())
        elif not status.st_size:
            self.path.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _message(self, event: AnyEvent) -> Any:
        message = to_message(event)
        match event:
            case Sense():
                readings = event.sensors.items()
                message["sensors"] = {
                    name: it for name, it in readings if it is not None and math.isfinite(it)
                }
            case Choice() | Trial() | Score() | Control():
                # PlotJuggler plots numbers only.
                message |= self._indices.get((event.state, event.behaviour), {})
            case Hello():
                self._indices = {
                    (state.name, behaviour.name): {"state_index": index, "behaviour_index": arm}
                    for index, state in enumerate(event.states)
                    for arm, behaviour in enumerate(state.behaviours)
                }
        return message

    def _channel(self, event: AnyEvent) -> int:
        name = type(event).__name__
        key = (name, *event.sensors) if isinstance(event, Sense) else (name,)
        if key not in self._schemas:
            schema = schema_of(type(event))
            if isinstance(event, Sense):
                schema["properties"]["sensors"]["properties"] = number_fields(event.sensors)
            elif isinstance(event, Choice | Trial | Score | Control):
                schema["properties"] |= number_fields(["state_index", "behaviour_index"])
            data = msgspec.json.encode(schema)
            self._schemas[key] = self._writer.register_schema(
                f"tropism.v{VERSION}.{name}", "jsonschema", data
            )
        topic = f"/stats/{event.state}/{event.behaviour}" if isinstance(event, Stats) else f"/{name.lower()}"
        schema_id = self._schemas[key]
        if (topic, schema_id) not in self._channels:
            self._channels[topic, schema_id] = self._writer.register_channel(topic, "json", schema_id)
        return self._channels[topic, schema_id]


class Recording:
    """Iterating gives the events of a file, as far as it can be read. Then `ending` says if that was short.

    Raises TropismError for a file that is no recording. Kinds of event in `skip` are not decoded.
    """

    def __init__(self, path: str | os.PathLike[str], skip: Collection[type[Event]] = ()) -> None:
        self.path = Path(path)
        self.cut_short = self.damaged = False
        self._skip = skip
        self._clock = RunClock()

    @property
    def ending(self) -> str | None:
        time = clock_text(self._clock.now_ms)
        if self.damaged:
            return f"{self.path.name} is damaged after {time}. Only what comes before that was read."
        return (
            f"{self.path.name} was cut short at {time}. All up to there was read." if self.cut_short else None
        )

    def __iter__(self) -> Iterator[AnyEvent]:
        self._clock = RunClock()
        ours = greeted = False
        kinds: dict[int, type[Event] | None] = {}
        channels: dict[int, type[Event] | None] = {}
        with self.path.open("rb") as file:
            if not MCAP0_MAGIC.startswith(file.read(len(MCAP0_MAGIC))):
                raise self._foreign("it is not an MCAP file")
            try:
                for record in _records(file):
                    if isinstance(record, Message):
                        if (kind := channels[record.channel_id]) and kind not in self._skip:
                            event = from_message(kind, record.data)
                            greeted |= kind is Hello
                            self._clock.place(event)
                            yield event
                    elif isinstance(record, Schema):
                        kinds[record.id] = self._kind(record.name)
                    elif isinstance(record, Channel):
                        channels[record.id] = kinds.get(record.schema_id)
                    elif isinstance(record, Header):
                        ours = record.library.startswith("tropism ")
            except (KeyError, ValueError):
                file.seek(max(0, self.path.stat().st_size - len(MCAP0_MAGIC)))
                closed = file.tell() > 0 and file.read() == MCAP0_MAGIC
                self.cut_short, self.damaged = not closed, closed
        if greeted:
            return
        if not (ours or any(kinds.values())) and (kinds or not self.cut_short):
            raise self._foreign("it holds none of Tropism's topics")
        why = "it is damaged" if self.damaged else "it was cut short" if self.cut_short else "it ended"
        raise TropismError(f"{self.path} holds no run: {why} before the robot had said who it is.")

    def _kind(self, schema_name: str) -> type[Event] | None:
        if not (found := _SCHEMA_NAME.fullmatch(schema_name)):
            return None
        if found[1] != str(VERSION):
            raise TropismError(
                f"{self.path} is a recording of format {found[1]}, and this Tropism reads format {VERSION}. "
                "Use the version that recorded it."
            )
        return _KINDS.get(found[2])

    def _foreign(self, why: str) -> TropismError:
        return TropismError(
            f"{self.path} is not a Tropism recording: {why}. Make one with --record FILE.mcap."
        )


def read_history(path: Path, skip: Collection[type[Event]] = ()) -> History:
    recording, history = Recording(path, skip), History()
    for event in recording:
        history.add(event)
    history.ending = recording.ending
    return history


def _records(file: IO[bytes]) -> Iterator[object]:
    """Raises ValueError where the file breaks off."""
    file.seek(0)
    unindexed = 0
    try:
        for record in StreamReader(file, validate_crcs=True, record_size_limit=_MAX_RECORD_BYTES).records:
            unindexed += isinstance(record, Message)
            # The reader passes over a chunk whose opcode is damaged. The index after it gives that away.
            if isinstance(record, MessageIndex) and (unindexed := unindexed - len(record.records)) < 0:
                raise ValueError("a chunk is missing")
            yield record
    except OSError:
        raise
    except Exception as error:  # the reader fails in many ways, from struct's to the decompressor's
        raise ValueError(error) from error


def _compact(path: Path) -> None:
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".tropism-") as folder:
            copy = Path(folder, path.name)
            with path.open("rb") as source, copy.open("wb") as target:
                _copy_indexed(source, target)
                target.flush()
                os.fsync(target.fileno())
            shutil.copymode(path, copy)
            copy.replace(path)
    except OSError as error:
        raise TropismError(
            f"{path} could not be finished ({error.strerror}). `tropism report` still reads all of it."
        ) from error


def _copy_indexed(source: IO[bytes], target: IO[bytes]) -> None:
    writer = Writer(target, chunk_size=_CHUNK_BYTES)
    writer.start(library=_LIBRARY)
    try:
        # Both writers number schemas and channels in the order that they come.
        for record in _records(source):
            if isinstance(record, Message):
                writer.add_message(record.channel_id, record.log_time, record.data, record.publish_time)
            elif isinstance(record, Channel):
                writer.register_channel(record.topic, record.message_encoding, record.schema_id)
            elif isinstance(record, Schema):
                writer.register_schema(record.name, record.encoding, record.data)
    except ValueError:  # the end: a file that is still being recorded has no footer
        writer.finish()  # type: ignore[no-untyped-call]
