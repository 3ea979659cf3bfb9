"""USB serial that never waits.

MicroPython's own reads wait for a full buffer, and its writes for a host that has stopped reading.
A poll promises only one byte either way, so there is one before every byte that is read.

Writing is quicker. The send buffer holds 256 bytes and drains 64 at a time, or all that it has. If it is
only ever given whole blocks, room for one byte is room for a block. So a line is padded to whole blocks.

The bus is suspended 3 ms after the host's last frame, as when the cable is pulled. A poll then promises room
that is not there, and the write waits for ever. So a poll only counts if a frame came just before.
"""

import select
import sys
from time import ticks_add, ticks_diff, ticks_us

from machine import mem32

from tropism.native import const

# Each is at most 2 ms of work on an RP2040.
_READ_BYTES = const(56)
_WRITE_BYTES = const(128)
BLOCK = const(32)
_AWAKE_US = const(2900)


class UsbPort:
    def __init__(self, frame_register: int) -> None:
        self._frame_register = frame_register
        self._looked_us = self._awake_until_us = ticks_us()
        self._frame = mem32[frame_register]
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
            if not (0 < ticks_diff(self._awake_until_us, ticks_us()) <= _AWAKE_US or self._hear_frames()):
                break
            if count - sent < BLOCK:
                stream.write(data[sent:-1] + b"\r" * (BLOCK - count + sent) + b"\n")
                return count
            stream.write(data, sent, BLOCK)
            sent += BLOCK
        return sent

    def _hear_frames(self) -> bool:
        """Whether the bus is still awake. Frames are 1 ms apart, so their count dates the last one."""
        now_us, frame = ticks_us(), mem32[self._frame_register]
        frames = (frame - self._frame) & 0x7FF
        until_us = ticks_add(self._looked_us, (frames - 1) * 1000 + _AWAKE_US if frames else 0)
        self._looked_us, self._frame, self._awake_until_us = now_us, frame, until_us
        return 0 < ticks_diff(until_us, ticks_us()) <= _AWAKE_US


def _poller(stream: object, event: int) -> "select.poll":
    poller = select.poll()
    poller.register(stream, event)
    return poller
