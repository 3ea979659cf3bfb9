"""USB serial that never waits.

MicroPython's own reads wait for a full buffer, and its writes for a host that has stopped reading.
A poll promises only one byte either way, so there is one before every byte that is read.

Writing is quicker. The send buffer holds 256 bytes and drains 64 at a time, or all that it has. If it is
only ever given whole blocks, room for one byte is room for a block. So a line is padded to whole blocks.
"""

import select
import sys

from tropism.native import const

# Each is at most 2 ms of work on an RP2040.
_READ_BYTES = const(56)
_WRITE_BYTES = const(128)
BLOCK = const(8)
_LINE_END = b"\r\r\r\r\r\r\r\n"


class UsbPort:
    def __init__(self) -> None:
        self._readable = _poller(sys.stdin, select.POLLIN)
        self._writable = _poller(sys.stdout, select.POLLOUT)

    def read(self) -> bytes:
        poller = self._readable
        if not any(poller.ipoll(0)):
            return b""
        stream, byte, data = sys.stdin.buffer, bytearray(1), bytearray()
        for _ in range(_READ_BYTES):
            stream.readinto(byte)
            data += byte
            if not any(poller.ipoll(0)):
                break
        return bytes(data)

    def write(self, data: bytes) -> int:
        """`data` is whole blocks, or runs to the end of a line."""
        poller, stream = self._writable, sys.stdout.buffer
        count = min(len(data), _WRITE_BYTES)
        sent = 0
        while sent < count and any(poller.ipoll(0)):
            if count - sent < BLOCK:
                stream.write(data[sent:-1] + _LINE_END[count - sent - 1 :])
                return count
            stream.write(data, sent, BLOCK)
            sent += BLOCK
        return sent


def _poller(stream: object, event: int) -> "select.poll":
    poller = select.poll()
    poller.register(stream, event)
    return poller
