"""The file of learned state: its format, and writing it so that a power cut loses nothing.

See docs/memory.md. A file is read and written as records of (state, behaviour, fields): one for each
behaviour of a state, and then the state's own, whose behaviour is None.
"""

import json
import os
from binascii import crc32

from tropism.native import const
from tropism.storage.json_reader import JsonReader

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import IO, Any

    Fields = dict[str, Any]
    Record = tuple[str, str | None, Fields]
    States = dict[str, Fields]
    # By state: that of each behaviour, of the reward, and of the clues.
    Fingerprints = dict[str, tuple[list[int | None], int, int]]

FORMAT = "tropism-memory"
PARTIAL = ".partial"
PREVIOUS = ".previous"
UNREADABLE = ".unreadable"
BEFORE = ".before-"
_VERSION = const(2)
_WORDS_AT_ONCE = const(32)


def checksum(value: "Any", crc: int = 0) -> int:
    """Over the values and not their spelling, so that layout, key order and line ends are free."""
    kind = type(value)
    if kind is not dict and kind is not list and kind is not tuple and not hasattr(value, "pieces"):
        return int(crc32(b",", crc32(b"%d" % value if kind is int else str(value).encode(), crc)))
    crc = crc32(b"[", crc)
    if kind is dict:
        for key in sorted(value):
            crc = crc32(b"]", checksum(value[key], crc32(b"[" + key.encode() + b",", crc)))
    else:
        for piece in _pieces(value):
            if _are_whole(piece):
                for start in range(0, len(piece), _WORDS_AT_ONCE):
                    words = tuple(piece[start : start + _WORDS_AT_ONCE])
                    crc = crc32(b"%d," * len(words) % words, crc)
            else:
                for item in piece:
                    crc = checksum(item, crc)
    return int(crc32(b"]", crc))


def _pieces(items: "Any") -> "Any":
    """Those of a `LongList`, which only a robot with clues has loaded. Anything else is one piece."""
    return getattr(items, "pieces", (items,))


def _are_whole(words: "Iterable[object]") -> bool:
    for word in words:  # noqa: SIM110
        if type(word) is not int:
            return False
    return True


def read(file: "IO[bytes]", header: "Fields") -> "Iterator[Record]":
    """The records of a file that `check` has passed. Its other keys are put in `header`."""
    file.seek(0)
    reader = JsonReader(file)
    for part in reader.members():
        if part != "states":
            header[part] = reader.value()
            continue
        for state in reader.members():
            fields = {}
            for key in reader.members():
                if key == "behaviours":
                    for behaviour in reader.members():
                        yield state, behaviour, reader.value()
                else:
                    fields[key] = reader.value(key == "shared")
            yield state, None, fields
    reader.end()


def gather(records: "Iterable[Record]") -> "States":
    """The file's "states" object, whole."""
    states: States = {}
    for name, behaviour, fields in records:
        state = states.setdefault(name, {"behaviours": {}})
        if hasattr(fields.get("shared"), "pieces"):
            fields["shared"] = list(fields["shared"])
        (state if behaviour is None else state["behaviours"].setdefault(behaviour, {})).update(fields)
    return states


def write(file: "IO[str]", records: "Iterable[Record]", spell: "Callable[[str], str]" = json.dumps) -> None:
    file.write('{"format": "%s", "version": %d, "states": {' % (FORMAT, _VERSION))
    total, opened, comma = 0, False, ""
    for record in records:
        total += checksum(record)
        state, behaviour, fields = record
        if not opened:
            file.write('%s\n  %s: {"behaviours": {' % (comma, spell(state)))
            comma = ""
        opened = behaviour is not None
        if opened:
            file.write("%s\n    %s: " % (comma, spell(behaviour or "")))
            json.dump(fields, file)
        else:
            file.write("}")
            for key in sorted(fields):
                file.write(",\n    %s: " % json.dumps(key))
                _write_value(fields[key], file)
            file.write("}")
        comma = ","
    file.write('\n}, "checksum": "%08x"}\n' % (total & 0xFFFFFFFF))


def _write_value(value: "Any", file: "IO[str]") -> None:
    if not hasattr(value, "pieces"):
        json.dump(value, file)
        return
    for number, piece in enumerate(value.pieces):
        file.write(", " if number else "[")
        file.write(json.dumps(piece)[1:-1])
    file.write("]")


def check(file: "IO[bytes]") -> str:
    """The checksum of a whole memory file. Raises ValueError, with the cause, for any other."""
    header: Fields = {}
    try:
        total = 0
        for record in read(file, header):
            _check_shape(record[1], record[2])
            total += checksum(record)
        if header["format"] != FORMAT:
            raise KeyError
        if header["version"] == 1:
            total = checksum(gather(read(file, header)))
        if header["checksum"] == "%08x" % (total & 0xFFFFFFFF) and header["version"] in (1, _VERSION):
            return str(header["checksum"])
        problem = "its checksum is wrong: it was damaged or edited"
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError):
        problem = "it is not a whole Tropism memory file"
    if header.get("format") == FORMAT and header.get("version", 1) not in (1, _VERSION):
        problem = "it has format version %r, and this Tropism reads up to %d" % (header["version"], _VERSION)
    raise ValueError(problem)


def _check_shape(behaviour: "str | None", fields: "Fields") -> None:
    if behaviour is None:
        lists = [fields["rewards"], fields["shared"]]
        if not (fields["policy"] and isinstance(fields["settings"], dict) and len(lists[0]) == 2):
            raise ValueError
    else:
        lists = [[fields["tries"], fields["trials"], fields["total"]], fields["own"]]
        lists.append(runs := fields.get("origins", []))
        if len(runs) % 5 or not all(runs[at + 3] > 0 for at in range(0, len(runs), 5)):
            raise ValueError
        lists += [[trial] if type(trial) is int else [trial[0]] + trial for trial in fields.get("owed", ())]
    for words in lists:
        for piece in _pieces(words):
            if type(piece) is not list or not _are_whole(piece):
                raise ValueError


def exists(path: str) -> bool:
    try:
        os.stat(path)
    except OSError:
        return False
    return True


def stamp(path: str) -> "int | None":
    """Shows, far sooner than `check` could, that a file which was whole has not changed."""
    try:
        with open(path, "rb") as file:
            crc, piece = 0, bytearray(256)
            while size := file.readinto(piece):
                crc = crc32(piece if size == len(piece) else piece[:size], crc)
            return crc
    except OSError:
        return None


def _check_file(path: str) -> str:
    with open(path, "rb") as file:
        return check(file)


def settle(path: str, notes: "list[str]") -> "str | None":
    """Leave the newest whole memory at `path`, and return its checksum, or None if there is none.

    A file that cannot be read is set aside, with a note. Want of heap is no fault of a file, and is raised.
    """
    while exists(path):
        try:
            return _check_file(path)
        except (ValueError, OSError) as error:
            count = 1
            while exists(aside := path + UNREADABLE + str(count)):
                count += 1
            os.rename(path, aside)
            notes.append("the memory file was set aside as %s: %s" % (aside, error))
        if exists(path + PREVIOUS):
            os.rename(path + PREVIOUS, path)
            notes.append("the save before it is used instead")
    try:
        found = _check_file(path + PARTIAL)  # whole only if a save was cut between its two renames
    except (ValueError, OSError):
        return None
    os.rename(path + PARTIAL, path)
    return found


def save(path: str, records: "Iterable[Record]") -> None:
    with open(path + PARTIAL, "w") as file:
        write(file, records)
    _check_file(path + PARTIAL)  # the old state goes only once the new one is known to be readable
    if exists(path):
        if exists(path + PREVIOUS):
            os.remove(path + PREVIOUS)
        os.rename(path, path + PREVIOUS)
    os.rename(path + PARTIAL, path)
