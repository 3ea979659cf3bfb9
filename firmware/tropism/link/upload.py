"""Takes in a program over the radio. See "Over Bluetooth" in docs/protocol.md."""

import json
import os
from binascii import a2b_base64, hexlify
from hashlib import sha256

from tropism.native import const
from tropism.storage.slots import Slots

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from tropism.robot import Robot


def files_hash(files: "Iterable[tuple[str, Iterable[bytes]]]") -> str:
    """Of paths and their contents, which come in pieces, in the order in which they are sent."""
    whole = sha256()
    for path, pieces in files:
        content = sha256()
        for piece in pieces:
            content.update(piece)
        whole.update(path.encode() + b"\0" + content.digest())
    return hexlify(whole.digest()).decode()


class Upload:
    """`base` stands for all else that was flashed over USB, which a program must have been made for."""

    def __init__(self, robot: "Robot", slots_folder: str, base: str, reset: "Callable[[], object]") -> None:
        self._robot = robot
        self._slots = Slots(slots_folder)
        self._base = base
        self._reset = reset
        self._folder = ""
        self._paths: list[str] = []

    def answer(self, request: bytes) -> bytes:
        try:
            verb, *arguments = json.loads(request)
            if verb == "status":
                return json.dumps((None, self._base) + self._slots.status()).encode()
            self._robot.stop("upload")  # each time, since interrupts are off while flash is written
            steps: Any = {"begin": self._begin, "put": self._put, "end": self._end, "reset": self._reset}
            steps[verb](*arguments)
        except (OSError, ValueError, TypeError, KeyError) as error:
            self._folder = ""
            return json.dumps([repr(error)]).encode()
        return b"[null]"

    def _begin(self) -> None:
        self._folder, self._paths = self._slots.clear_spare(), []

    def _put(self, path: str, offset: int, piece: str) -> None:
        if not self._folder or any(part in ("", ".", "..") for part in path.split("/")):
            raise ValueError("no such upload")
        target = self._folder + "/" + path
        if not offset:
            self._paths.append(path)
            _make_folders_for(target)
        with open(target, "ab") as file:
            file.write(a2b_base64(piece))

    def _end(self, expected: str) -> None:
        if not self._folder or files_hash((path, self._read_back(path)) for path in self._paths) != expected:
            raise ValueError("the files arrived damaged")
        self._slots.offer_spare(expected)
        self._folder = ""

    def _read_back(self, path: str) -> "Iterable[bytes]":
        with open(self._folder + "/" + path, "rb") as file:
            while piece := file.read(512):
                yield piece


def _make_folders_for(path: str) -> None:
    parts = path.split("/")
    for depth in range(1, len(parts)):
        try:
            os.mkdir("/".join(parts[:depth]) or "/")
        except OSError:
            pass  # it exists, or else opening the file will fail
