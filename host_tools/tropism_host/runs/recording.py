"""Recordings: a run's events in an MCAP file.

While the run lasts, each event goes straight to the end of the file, so a killed recorder loses nothing
and a long one keeps no index in memory. Closing swaps in a compressed and indexed copy.
"""

import json
import math
import os
import re
import threading
import warnings
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import IO, Any, Self, get_args

import msgspec
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Footer, Header, Message, MessageIndex, Schema
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import MCAP0_MAGIC, Writer

from tropism import __version__
from tropism.errors import TropismError
from tropism_host.events import AnyEvent, Choice, Control, Event, Hello, Score, Sense, Stats, Trial
from tropism_host.files import check_output, is_stream, replacing, write_file
from tropism_host.runs.history import History
from tropism_host.runs.messages import from_message, number_fields, schema_of, to_message
from tropism_host.runs.run_clock import RunClock, clock_text
from tropism_host.runs.tables import Row, event_row, trial_rows

VERSION = 1
_LIBRARY = f"tropism {__version__}"
_SCHEMA_NAME = re.compile(r"tropism\.v(\d+)\.(\w+)")
_KINDS = {kind.__name__: kind for kind in get_args(AnyEvent)}
_CHUNK_BYTES = 16_384  # some ten seconds: the most that a cut takes from a finished file, beyond its end
_MAX_RECORD_BYTES = 64 * 2**20
_MESSAGE_START = re.compile(rb'\x05.{4}\0{4}.{22}\{"', re.DOTALL)
SYNC_S = 2


class Recorder:
    """A context manager. It makes no file, and harms none, until the robot has said who it is."""

    def __init__(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        self.path = Path(path)
        self._overwrite = overwrite
        self._check_path()
        self._file: IO[bytes] | None = None
        self._unwritten = BytesIO()
        self._writer = Writer(self._unwritten, use_chunking=False)
        self._writer.start(library=_LIBRARY)
        self._closing = threading.Event()
        self._syncer = threading.Thread(target=self._keep_synced, name="tropism recorder", daemon=True)
        self._clock = RunClock()
        self._began_ns: int | None = None
        self._checksum = 0
        self._clues: tuple[str, ...] = ()
        self._schema_id = cache(self._writer.register_schema)
        self._channel_id = cache(self._writer.register_channel)
        self._indices: dict[tuple[str | None, str | None], dict[str, int]] = {}

    def add(self, event: AnyEvent) -> None:
        host_ns = max(0, round(event.host_time * 1e9))
        if self._began_ns is None:
            self._began_ns = host_ns
        self._clock.place(event)
        # On the robot's clock, so that a fast simulation plots in its own time and in the events' order.
        log_ns = self._began_ns + self._clock.now_ms * 1_000_000
        data = msgspec.json.encode(self._message(event))
        self._checksum = _checksum(self._checksum, _schema_name(event), data)
        self._writer.add_message(self._channel(event), log_ns, data, host_ns, sequence=self._checksum)
        if self._file or isinstance(event, Hello):
            data = self._unwritten.getvalue()
            self._unwritten.truncate(self._unwritten.seek(0))
            self._write(data)

    def close(self) -> None:
        if not self._file or self._file.closed:
            return
        self._closing.set()
        self._syncer.join()
        status = os.fstat(self._file.fileno())
        with suppress(OSError):  # `add` has already raised it
            self._file.close()
        # If it was moved meanwhile, whatever has its name now is not ours to replace.
        if self.path.exists() and os.path.samestat(status, self.path.stat()):
            _compact(self.path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_path(self) -> None:
        if is_stream(self.path):
            raise TropismError(f"{self.path} is not a file. Name a file to record to, such as run.mcap.")
        check_replaceable(self.path, self._overwrite, ".mcap", MCAP0_MAGIC)

    def _write(self, data: bytes) -> None:
        if not self._file:
            self._check_path()
            write_file(self.path, data)
            self._file = self.path.open("ab")
            self._syncer.start()
            return
        try:
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise TropismError(f"{self.path} could not be written: {error.strerror}.") from None

    def _keep_synced(self) -> None:
        """On a thread of its own, so that a slow disk never holds up a stop."""
        while self._file and not self._closing.wait(SYNC_S):
            with suppress(OSError):  # the finished copy is synced again, and that failure is reported
                os.fsync(self._file.fileno())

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
                self._clues = tuple(name for state in event.states for name in state.clues)
                self._indices = {
                    (state.name, behaviour.name): {"state_index": index, "behaviour_index": arm}
                    for index, state in enumerate(event.states)
                    for arm, behaviour in enumerate(state.behaviours)
                }
        return message

    def _channel(self, event: AnyEvent) -> int:
        schema = _schema(type(event), tuple(event.sensors) if isinstance(event, Sense) else self._clues)
        schema_id = self._schema_id(_schema_name(event), "jsonschema", schema)
        return self._channel_id(_topic(event), "json", schema_id)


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
        self.cut_short = self.damaged = ours = greeted = False
        checksum = 0
        schemas: dict[int, tuple[str, type[Event] | None]] = {}
        channels: dict[int, tuple[str, type[Event] | None]] = {}
        with self.path.open("rb") as file:
            if not MCAP0_MAGIC.startswith(file.read(len(MCAP0_MAGIC))):
                raise self._foreign("it is not an MCAP file")
            try:
                for record in _records(file):
                    if isinstance(record, Message):
                        schema_name, kind = channels[record.channel_id]
                        if ours and record.sequence:
                            checksum = _checksum(checksum, schema_name, record.data)
                            if checksum != record.sequence:
                                raise ValueError("a message is changed or missing")
                        if kind and kind not in self._skip:
                            event = from_message(kind, record.data)
                            greeted |= kind is Hello
                            self._clock.place(event)
                            yield event
                    elif isinstance(record, Schema):
                        if ours and not (_SCHEMA_NAME.fullmatch(record.name) and json.loads(record.data)):
                            raise ValueError("a schema is changed")
                        schemas[record.id] = record.name, self._kind(record.name)
                    elif isinstance(record, Channel):
                        channels[record.id] = schemas[record.schema_id] if record.schema_id else ("", None)
                    elif isinstance(record, Header):
                        ours = record.library.startswith("tropism ")
            except EOFError:
                self.cut_short = True
            except (KeyError, ValueError):
                self.damaged = True
        if greeted:
            return
        if not (ours or any(kind for _, kind in schemas.values())) and (schemas or not self.cut_short):
            raise self._foreign("it holds none of Tropism's topics")
        why = "it is damaged" if self.damaged else "it was cut short" if self.cut_short else "it ended"
        raise TropismError(f"{self.path} holds no run: {why} before the robot had said who it is.")

    def rows(self, topic: str) -> list[Row]:
        """A topic's messages, as `pandas.DataFrame` takes them. Those of "trial" are the rows of the CSV."""
        name, slash, below = topic.strip("/").partition("/")
        kinds = {key.lower(): kind for key, kind in _KINDS.items()}
        if not (kind := kinds.get(name.lower())):
            raise TropismError(f"A recording has no topic {topic}. Choose from: {', '.join(kinds)}.")
        if kind is Trial:
            rows = list(trial_rows(self.history()))
        else:
            wanted = f"/{name.lower()}{slash}{below}/"
            rows = [
                event_row(it, self._clock.place(it)) for it in self if f"{_topic(it)}/".startswith(wanted)
            ]
        if self.ending:
            warnings.warn(self.ending, stacklevel=2)
        return rows

    def history(self) -> History:
        history = History()
        for event in self:
            history.add(event)
        history.ending = self.ending
        return history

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
    return Recording(path, skip).history()


def check_replaceable(path: Path, overwrite: bool, suffix: str, start: bytes) -> None:
    """`overwrite` gives leave to replace a file of the same kind only, by its name or by how it starts."""
    check_output(path, overwrite)
    if path.suffix.lower() != suffix:
        cure = f"--overwrite replaces only a {suffix} file. Name another."
        check_output(path, is_ours=lambda _: starts_with(path, start), cure=cure)


def starts_with(path: Path, start: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(start)) == start


@cache
def _schema(kind: type[Event], readings: tuple[str, ...]) -> bytes:
    """It names the sensors or the clues, because Foxglove plots no others."""
    schema = schema_of(kind)
    if kind in (Sense, Choice, Trial, Score):
        schema["properties"]["sensors" if kind is Sense else "clues"]["properties"] = number_fields(readings)
    if kind in (Choice, Trial, Score, Control):
        schema["properties"] |= number_fields(["state_index", "behaviour_index"])
    return msgspec.json.encode(schema)


def _topic(event: AnyEvent) -> str:
    below = f"/{event.state}/{event.behaviour}" if isinstance(event, Stats) else ""
    return f"/{type(event).__name__.lower()}{below}"


def _schema_name(event: AnyEvent) -> str:
    return f"tropism.v{VERSION}.{type(event).__name__}"


def _checksum(so_far: int, schema_name: str, data: bytes) -> int:
    """MCAP has checksums only for chunks. Until there are any, a message's `sequence` holds this one."""
    return zlib.crc32(schema_name.encode() + data, so_far) or 1


def _records(file: BufferedReader) -> Iterator[object]:
    """Raises EOFError where the file simply breaks off, and ValueError where it is damaged."""
    start = end = unindexed = file.seek(0)
    reader = StreamReader(file, emit_chunks=True, validate_crcs=True, record_size_limit=_MAX_RECORD_BYTES)
    try:
        for outer in reader.records:
            start, end = end, file.tell()
            for record in breakup_chunk(outer, validate_crc=True) if isinstance(outer, Chunk) else [outer]:
                unindexed += isinstance(record, Message)
                if isinstance(record, MessageIndex) and (unindexed := unindexed - len(record.records)) < 0:
                    raise ValueError("a chunk is missing")
                yield record
            if not isinstance(outer, Footer) and (ahead := file.peek(1)):
                Opcode(ahead[0])  # The reader would pass over a record of no known kind, such as zeros.
    except OSError:
        raise
    except Exception as error:  # the reader fails in many ways, from struct's to the decompressor's
        if _is_torn_end(file, start):
            raise EOFError from error
        raise ValueError(error) from error


def _is_torn_end(file: BufferedReader, start: int) -> bool:
    """Whether the reader ran out of file within one record of the last whole one, which is at `start`."""
    if file.read(1):
        return False
    file.seek(start)
    rest = file.read()
    # A damaged length also runs out of file, but over the closing mark or further messages.
    in_chunks = rest[:1] in (bytes([Opcode.CHUNK]), bytes([Opcode.MESSAGE_INDEX]))
    return not rest.endswith(MCAP0_MAGIC, 1) and (in_chunks or len(_MESSAGE_START.findall(rest, 1)) < 2)


def _compact(path: Path) -> None:
    try:
        with replacing(path) as target, path.open("rb") as source:
            writer = Writer(target, chunk_size=_CHUNK_BYTES)
            writer.start(library=_LIBRARY)
            with suppress(EOFError):  # a file that is still being recorded has no footer
                # Both writers number schemas and channels in the order that they come.
                for it in _records(source):
                    if isinstance(it, Message):
                        writer.add_message(it.channel_id, it.log_time, it.data, it.publish_time)
                    elif isinstance(it, Channel):
                        writer.register_channel(it.topic, it.message_encoding, it.schema_id)
                    elif isinstance(it, Schema):
                        writer.register_schema(it.name, it.encoding, it.data)
            writer.finish()  # type: ignore[no-untyped-call]
    except (TropismError, ValueError) as error:
        raise TropismError(
            f"{path} was not compressed, but `tropism report` still reads it. {error}"
        ) from None
