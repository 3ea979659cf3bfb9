"""USB serial that never waits.

MicroPython's own reads wait for a full buffer, and its writes for a host that has stopped reading.
A poll promises only one byte either way, so there is one before every byte. That is slow, and writing
has a short cut: if the USB controller holds no packet that the host has yet to take, one more fits.
"""

import select
import sys

from machine import mem32

from tropism.native import const

# Each is about 2 ms of work on an RP2040.
_READ_BYTES = const(56)
WRITE_BYTES = const(32)

_PACKET_BYTES = const(64)
_UNTAKEN = const(1 << 10)


class UsbPort:
    def __init__(self) -> None:
        self._readable = _poller(sys.stdin, select.POLLIN)
        self._writable = _poller(sys.stdout, select.POLLOUT)
        self._sending_endpoint = 0x50100090  # the buffer control of endpoint 2 IN, on RP2040 and RP2350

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
        if not mem32[self._sending_endpoint] & _UNTAKEN and any(poller.ipoll(0)):
            return stream.write(data[:_PACKET_BYTES])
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
