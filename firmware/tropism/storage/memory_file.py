"""The file of learned state: its format, and writing it so that a power cut loses nothing.

See docs/memory.md. `states` below is the file's "states" object.
"""

import json
import os
from binascii import crc32

from tropism.errors import TropismError
from tropism.native import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

    States = dict[str, dict[str, Any]]

FORMAT = "tropism-memory"
VERSION = const(1)
MAX_BYTES = const(262_144)
PARTIAL = ".partial"
PREVIOUS = ".previous"
UNREADABLE = ".unreadable"


_FILE_TYPE = const(0xF000)
_REGULAR_FILE = const(0x8000)


def _checksum(value: "Any", crc: int = 0) -> int:
    """Over the values and not their spelling, so that layout, key order and line ends are free."""
    if isinstance(value, dict):
        value = [[key, value[key]] for key in sorted(value)]
    if not isinstance(value, (list, tuple)):
        return int(crc32((str(value) + ",").encode(), crc))
    crc = crc32(b"[", crc)
    for item in value:
        crc = _checksum(item, crc)
    return int(crc32(b"]", crc))


def document(states: "States") -> "dict[str, Any]":
    return {"format": FORMAT, "version": VERSION, "checksum": "%08x" % _checksum(states), "states": states}


def parse(data: bytes) -> "States":
    """Raises ValueError, with the cause, unless `data` is a whole memory file."""
    try:
        found = json.loads(data)
        if found["format"] != FORMAT:
            raise KeyError
        if found["version"] != VERSION:
            problem = "it has format version %r, and this Tropism reads %d" % (found["version"], VERSION)
        elif found["checksum"] != "%08x" % _checksum(found["states"]):
            problem = "its checksum is wrong: it was damaged or edited"
        else:
            states: States = found["states"]
            _check_shape(states)
            return states
    except (ValueError, KeyError, TypeError, AttributeError, RuntimeError):
        problem = "it is not a whole Tropism memory file"
    raise ValueError(problem)


def _check_shape(states: "States") -> None:
    for state in states.values():
        low, high = state["rewards"]
        words = [low, high] + state["shared"]
        for tally in state["behaviours"].values():
            words += [tally["tries"], tally["trials"], tally["total"]] + tally["own"] + tally.get("owed", [])
        if not (
            state["policy"] and isinstance(state["settings"], dict) and all(type(w) is int for w in words)
        ):
            raise ValueError


def _size(path: str) -> "int | None":
    try:
        status = os.stat(path)
    except OSError:
        return None
    if status[0] & _FILE_TYPE != _REGULAR_FILE:
        raise TropismError("%s is not a file, so it cannot hold a memory" % path)
    return int(status[6])


def _read(path: str) -> "States":
    if (_size(path) or 0) > MAX_BYTES:
        raise ValueError("it is over %d bytes" % MAX_BYTES)
    with open(path, "rb") as file:
        return parse(file.read())


def load(path: str, notes: "list[str]") -> "States":
    """The newest whole state at `path`. A file that cannot be read is set aside, with a note."""
    while _size(path) is not None:
        try:
            return _read(path)
        except (ValueError, OSError) as error:
            count = 1
            while _size(path + UNREADABLE + str(count)) is not None:
                count += 1
            aside = path + UNREADABLE + str(count)
            os.rename(path, aside)
            notes.append("the memory file was set aside as %s: %s" % (aside, error))
        if _size(path + PREVIOUS) is not None:
            os.rename(path + PREVIOUS, path)
            notes.append("the save before it is used instead")
    try:
        states = _read(path + PARTIAL)  # whole only if a save was cut between its two renames
    except (ValueError, OSError):
        return {}
    os.rename(path + PARTIAL, path)
    return states


def save(path: str, states: "States") -> None:
    data = json.dumps(document(states)).encode()
    with open(path + PARTIAL, "wb") as file:
        file.write(data)
    _read(path + PARTIAL)  # the old state goes only once the new one is known to be readable
    if _size(path) is not None:
        if _size(path + PREVIOUS) is not None:
            os.remove(path + PREVIOUS)
        os.rename(path, path + PREVIOUS)
    os.rename(path + PARTIAL, path)
