"""USB serial that never waits.

MicroPython's own reads wait for a full buffer, and its writes for a host that has stopped reading.
A poll promises only one byte either way, so there is one before every byte.
"""

import select
import sys

from tropism.native import const

# Each is about 2 ms of work on an RP2040.
_READ_BYTES = const(56)
WRITE_BYTES = const(32)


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
        poller, stream = self._writable, sys.stdout.buffer
        count = min(len(data), WRITE_BYTES)
        for sent in range(count):
            if not any(poller.ipoll(0)):
                return sent
            stream.write(data, sent, 1)
        return count


def _poller(stream: object, event: int) -> "select.poll":
    poller = select.poll()
    poller.register(stream, event)
    return poller
