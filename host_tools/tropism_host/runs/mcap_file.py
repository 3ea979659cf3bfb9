"""The records of an MCAP file, which may be unfinished, cut short or damaged."""

import re
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedReader
from pathlib import Path

from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Footer, Message, MessageIndex, Schema
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.writer import MCAP0_MAGIC, Writer

from tropism import __version__
from tropism.errors import TropismError
from tropism_host.files import replacing

LIBRARY = f"tropism {__version__}"
_CHUNK_BYTES = 16_384  # some ten seconds: the most that a cut takes from a finished file, beyond its end
_MAX_RECORD_BYTES = 64 * 2**20
_MESSAGE_START = re.compile(rb'\x05.{4}\0{4}.{22}\{"', re.DOTALL)


def read_records(file: BufferedReader) -> Iterator[object]:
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
    if file.read(len(MCAP0_MAGIC)) == MCAP0_MAGIC:
        raise ValueError("a second file is joined on")


def _is_torn_end(file: BufferedReader, start: int) -> bool:
    """Whether the reader ran out of file within one record of the last whole one, which is at `start`."""
    if file.read(1):
        return False
    file.seek(start)
    rest = file.read()
    # A damaged length also runs out of file, but over the closing mark or further messages.
    in_chunks = rest[:1] in (bytes([Opcode.CHUNK]), bytes([Opcode.MESSAGE_INDEX]))
    return not rest.endswith(MCAP0_MAGIC, 1) and (in_chunks or len(_MESSAGE_START.findall(rest, 1)) < 2)


def compact(path: Path) -> None:
    """Swap in a compressed and indexed copy."""
    try:
        with replacing(path) as target, path.open("rb") as source:
            writer = Writer(target, chunk_size=_CHUNK_BYTES)
            writer.start(library=LIBRARY)
            with suppress(EOFError):  # a file that is still being recorded has no footer
                # Both writers number schemas and channels in the order that they come.
                for it in read_records(source):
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
