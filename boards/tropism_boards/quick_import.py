"""Finds a module of the library in flash with one search, where MicroPython's import makes five.

It asks whether there is a folder of the module's name, then a .py, then an .mpy, and then opens that. Each
time littlefs reads every directory on the way, and all this would be half of a boot.
"""

import os

from tropism.native import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import IO

_FILE = (0x8000, 0, 0, 0, 0, 0, 0, 0, 0, 0)
_FOLDER = (0x4000, 0, 0, 0, 0, 0, 0, 0, 0, 0)
_ENOENT = const(2)


class QuickImport:
    """A filesystem to be mounted over `folder`. It opens a module's .mpy at the first question."""

    def __init__(self, folder: str) -> None:
        self._beneath = "/." + folder  # a spelling that misses the mount
        self._module = ""
        self._file: IO[bytes] | None = None

    def mount(self, read_only: bool, make: bool) -> None:
        pass

    def umount(self) -> None:
        pass

    def stat(self, path: str) -> "tuple[int, ...]":
        if "." not in path:
            self._module = path
            if not self._find(".mpy") and self._find("/__init__.mpy"):
                return _FOLDER
        if not (self._file and path.startswith(self._module)):
            return os.stat(self._beneath + path)
        if path.endswith(".mpy"):
            return _FILE
        raise OSError(_ENOENT)

    def open(self, path: str, mode: str) -> "IO[bytes]":
        file, self._file = self._file, None
        return file or open(self._beneath + path, mode)

    def _find(self, ending: str) -> bool:
        try:
            self._file = open("".join((self._beneath, self._module, ending)), "rb")  # noqa: SIM115
        except OSError:
            self._file = None
        return self._file is not None
