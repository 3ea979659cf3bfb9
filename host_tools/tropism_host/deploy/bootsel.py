"""Installs MicroPython on a board in BOOTSEL mode."""

import errno
import os
import struct
import time
from pathlib import Path

from tropism.errors import TropismError
from tropism_boards.chips import CHIPS
from tropism_host.link import ports

MAX_BYTES = 64 << 20
APPEAR_SECONDS = 30
BLOCK = struct.Struct("<8s8xI8xI476s4x")  # magic, payload size, family, payload
MAGIC = b"UF2\nWQ]\x9e"
CURE = "Get the board's .uf2 file from micropython.org/download."


class Image:
    """A UF2 file that is whole and holds MicroPython."""

    def __init__(self, path: Path) -> None:
        self.path = path
        size = path.stat().st_size
        self.content = path.read_bytes() if size <= MAX_BYTES and size % BLOCK.size == 0 else b""
        blocks = list(BLOCK.iter_unpack(self.content))
        if not blocks or any(magic != MAGIC for magic, *_ in blocks) or not self._ends_on_its_last_block():
            raise TropismError(f"{path} is not a whole UF2 file. {CURE}")
        program = b"".join(payload[:length] for _, length, _, payload in blocks)
        if b"MicroPython" not in program or b"CircuitPython" in program:
            raise TropismError(f"{path} does not hold MicroPython. {CURE}")
        families = {family for _, _, family, _ in blocks}
        self.chips = {chip.NAME for chip in CHIPS if families & {*chip.UF2_FAMILIES}}

    def _ends_on_its_last_block(self) -> bool:
        number, count = struct.unpack_from("<II", self.content, len(self.content) - BLOCK.size + 20)
        return bool(number + 1 == count)


def install_micropython(image: Image, board: ports.Found, port: str | None = None) -> str:
    """Returns the port at which the board then appears. `port` says where to expect it."""
    if board.mode != "BOOTSEL":
        return board.port()
    if board.name not in image.chips:
        raise TropismError(f"{image.path} is not for the {board.name} at {board.address}. {CURE}")
    before = _serial_ports()
    try:
        # Not `write_file`: this drive keeps no files, and takes each block as it comes.
        with Path(board.address, "firmware.uf2").open("wb") as file:
            file.write(image.content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        # The board restarts on the last block, and takes its drive away while the file is still open.
        if error.errno in (errno.EACCES, errno.EROFS, errno.ENOSPC):
            raise
    deadline = time.monotonic() + APPEAR_SECONDS
    while time.monotonic() < deadline:
        appeared = _serial_ports() - before
        if port and (port in appeared or Path(port).exists()):
            return port
        if not port and len(appeared) == 1:
            return appeared.pop()
        time.sleep(0.2)
    raise TropismError(
        f"{image.path} was copied to {board.address}, but no new serial port appeared. "
        "Check that it is the image for this board, then run `tropism flash` again."
    )


def _serial_ports() -> set[str]:
    return {board.address for board in ports.serial_boards()}
