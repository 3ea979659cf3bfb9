"""Programs that came over the radio. One slot holds the program in use while the other is filled.

Three small files name a slot and its hash, and each step from one to the next is a single rename:
`new` has been received whole, `trying` is being loaded for the first time, and `current` has loaded.
Without `current`, the program is the one that was flashed over USB.
"""

import os

from tropism.native import const

_FOLDER_MODE = const(0x4000)


class Slots:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.on_trial = False

    def boot(self) -> "str | None":
        """The folder of the program to load, if it came over the radio. Each new one gets a single try."""
        if self._read("trying"):
            self.reject("it hung as it loaded, or the power failed")
        if self._read("new"):
            os.rename(self._path("new"), self._path("trying"))
            self.on_trial = True
        slot = self._read("trying" if self.on_trial else "current")[:1]
        return self._path(slot) if slot else None

    def accept(self) -> None:
        os.rename(self._path("trying"), self._path("current"))

    def reject(self, cause: str) -> None:
        try:
            self._write("rejected", cause)
        finally:
            os.remove(self._path("trying"))

    def status(self) -> "tuple[str, str]":
        """The hash of the program in use, and why the last that was sent is not it."""
        return self._read("current")[1:], self._read("rejected")

    def clear_spare(self) -> str:
        """Returns the empty slot's folder, which does not exist yet."""
        for name in ("new", "rejected", self._spare()):
            _remove(self._path(name))
        return self._path(self._spare())

    def offer_spare(self, digest: str) -> None:
        self._write("new", self._spare() + digest)

    def _spare(self) -> str:
        return "b" if self._read("current")[:1] == "a" else "a"

    def _path(self, name: str) -> str:
        return self._folder + "/" + name

    def _read(self, name: str) -> str:
        try:
            with open(self._path(name), "rb") as file:
                return str(file.read().decode())
        except OSError:
            return ""

    def _write(self, name: str, text: str) -> None:
        with open(self._path("partial"), "wb") as file:
            file.write(text.encode())
        os.rename(self._path("partial"), self._path(name))


def _remove(path: str) -> None:
    try:
        mode = os.stat(path)[0]
    except OSError:
        return
    if mode & _FOLDER_MODE:
        for name in os.listdir(path):
            _remove(path + "/" + name)
        os.rmdir(path)
    else:
        os.remove(path)
