"""Proof that a line comes from a holder of the robot's key, on this connection, and for the first time.

Robot and host both use this. See "Over Bluetooth" in docs/protocol.md.
"""

from binascii import hexlify
from hashlib import sha256

from tropism.native import const

CHALLENGE_MARK = b"#b1 "
CHALLENGE_BYTES = const(16)
WRONG_KEY = b"no"
_TAG_DIGITS = const(16)


class _Hmac:
    """HMAC-SHA256 under a key of 32 bytes. MicroPython has no `hmac`."""

    def __init__(self, key: bytes) -> None:
        block = key + bytes(64 - len(key))
        self._inner = bytes([byte ^ 0x36 for byte in block])
        self._outer = bytes([byte ^ 0x5C for byte in block])

    def digest(self, message: bytes) -> bytes:
        return bytes(sha256(self._outer + sha256(self._inner + message).digest()).digest())

    def tag(self, message: bytes) -> bytes:
        return hexlify(self.digest(message))[:_TAG_DIGITS]


class Seal:
    """One end of one connection. Each direction has a key of its own, so no line can be sent back."""

    def __init__(self, key: bytes, own_challenge: bytes, other_challenge: bytes, is_robot: bool) -> None:
        shared = _Hmac(key)
        challenges = other_challenge + own_challenge if is_robot else own_challenge + other_challenge
        host, robot = _Hmac(shared.digest(b"host" + challenges)), _Hmac(shared.digest(b"robot" + challenges))
        self._own, self._other = (robot, host) if is_robot else (host, robot)
        self._sent = self._received = 0

    def wrap(self, text: bytes) -> bytes:
        """The whole line to send for `text`, which has no line end."""
        self._sent += 1
        body = b"%d " % self._sent + text
        return self._own.tag(body) + body + b"\n"

    def unwrap(self, line: bytes) -> "bytes | None":
        """The text, or None for a line that is forged, altered or repeated."""
        body = line[_TAG_DIGITS:]
        # Comparing hashes takes a time that says nothing of how much of a guess was right.
        if sha256(line[:_TAG_DIGITS]).digest() != sha256(self._other.tag(body)).digest():
            return None
        counter, text = body.split(b" ", 1)
        if int(counter) <= self._received:
            return None
        self._received = int(counter)
        return text


def challenge(noise: bytes) -> bytes:
    return CHALLENGE_MARK + hexlify(noise)


def is_challenge(line: bytes) -> bool:
    return line.startswith(CHALLENGE_MARK) and len(line) == len(CHALLENGE_MARK) + 2 * CHALLENGE_BYTES
