"""The littlefs filesystem in an emulated board's flash, read and written from outside."""

import posixpath
import struct

from littlefs import LittleFS, UserContext
from rp2040py.memory_map import FLASH_START_ADDRESS

from tropism.errors import TropismError

BLOCK_BYTES = 4096
# The record in an image's binary info that says where its filesystem lies: a block device, tagged "MP".
BLOCK_DEVICE = b"\x07\x00MP"


class Storage:
    def __init__(self, flash: "bytearray | memoryview") -> None:
        record = bytes(flash[: 2 << 20]).find(BLOCK_DEVICE)
        if record < 0:
            raise TropismError(
                "That is no MicroPython image for the RP2040. Get one from micropython.org/download."
            )
        address, size = struct.unpack_from("<II", flash, record + 8)
        start = address - FLASH_START_ADDRESS
        self._region = memoryview(flash)[start : start + size]

    def read(self) -> dict[str, bytes]:
        filesystem = self._mount()
        files = {}
        for folder, _, names in filesystem.walk("/"):
            for name in names:
                path = posixpath.join(folder, name).lstrip("/")
                with filesystem.open(path, "rb") as file:
                    files[path] = file.read()
        return files

    def write(self, files: dict[str, bytes]) -> None:
        filesystem = self._mount()
        for path, content in files.items():
            filesystem.makedirs(posixpath.dirname(path), exist_ok=True)
            with filesystem.open(path, "wb") as file:
                file.write(content)
        self._region[:] = filesystem.context.buffer

    def _mount(self) -> LittleFS:
        """A copy of the filesystem; an empty one if the flash is blank."""
        context = UserContext(buffer=bytearray(self._region))
        blocks = len(self._region) // BLOCK_BYTES
        # Whole-block writes without inline files keep folders compact, which speeds up every import.
        return LittleFS(
            context, block_size=BLOCK_BYTES, block_count=blocks, prog_size=BLOCK_BYTES, inline_max=1
        )
