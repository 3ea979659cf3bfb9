"""Reads JSON a piece at a time, because a board has no room for a whole file and all that it parses to."""

import json

from tropism.native import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import IO, Any

_CHUNK = const(192)
_LONGEST = const(4096)  # of one string or number


class JsonReader:
    """Raises ValueError at anything that is not JSON."""

    def __init__(self, file: "IO[bytes]") -> None:
        self._file = file
        self._text = b""

    def members(self) -> "Iterator[str]":
        """The keys of the object that comes next. Read each one's value before asking for another."""
        for _ in self._items(b"{", b"}"):
            key = self._string()
            self._take(b":")
            yield key

    def value(self) -> "Any":
        first = self._peek()
        if first == b"{":
            if b"}" not in self._text:
                self._more()
            flat = self._text[: self._text.find(b"}") + 1]
            if flat.count(b"{") == 1 and b"\\" not in flat and not flat.count(b'"') % 2:  # in one call
                return json.loads(self._cut(len(flat)))
            return {key: self.value() for key in self.members()}
        if first == b'"':
            return self._string()
        if first != b"[":
            return json.loads(self._cut(self._find(0, b",", b"}", b"]")))
        items = []
        for _ in self._items(b"[", b"]"):
            end = self._text.find(b"]")
            run = self._text[: max(0, self._text.rfind(b",")) if end < 0 else end]
            if run and not (b'"' in run or b"[" in run or b"{" in run):  # many numbers in one call
                items += json.loads(b"[" + self._cut(len(run)) + b"]")
            else:
                items.append(self.value())
        return items

    def end(self) -> None:
        if (self._text + self._file.read(_CHUNK)).strip():
            raise ValueError

    def _items(self, opener: bytes, closer: bytes) -> "Iterator[None]":
        self._take(opener)
        while self._peek() != closer:
            yield None
            if self._peek() != closer:
                self._take(b",")
        self._take(closer)

    def _string(self) -> str:
        if self._peek() != b'"':
            raise ValueError
        end = self._find(1, b'"')
        while (end - len(self._text[:end].rstrip(b"\\"))) % 2:  # an escaped quote
            end = self._find(end + 1, b'"')
        spelt = self._cut(end + 1)
        return _join_surrogates(json.loads(spelt)) if b"\\u" in spelt else str(json.loads(spelt))

    def _peek(self) -> bytes:
        self._text = self._text.lstrip()
        while not self._text:
            self._more()
            self._text = self._text.lstrip()
        return self._text[:1]

    def _take(self, mark: bytes) -> None:
        if self._peek() != mark:
            raise ValueError
        self._text = self._text[1:]

    def _cut(self, end: int) -> bytes:
        piece, self._text = self._text[:end], self._text[end:]
        return piece

    def _find(self, start: int, *marks: bytes) -> int:
        """The place of the first of `marks` from `start` on."""
        while True:
            first = end = len(self._text)
            for mark in marks:
                place = self._text.find(mark, start)
                if 0 <= place < first:
                    first = place
            if first < end:
                return first
            self._more()

    def _more(self) -> None:
        chunk = self._file.read(_CHUNK)
        if not chunk or len(self._text) > _LONGEST:
            raise ValueError
        self._text += chunk


def _join_surrogates(text: str) -> str:
    """JSON may spell an emoji as two escapes, which MicroPython leaves as two characters."""
    codes: list[int] = []
    for code in map(ord, text):
        if code >> 10 == 0x37 and codes and codes[-1] >> 10 == 0x36:
            code = 0x10000 + ((codes.pop() & 0x3FF) << 10 | code & 0x3FF)
        codes.append(code)
    return "".join(map(chr, codes))
