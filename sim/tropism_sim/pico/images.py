"""Where the MicroPython images are."""

import os
from pathlib import Path

DOWNLOADED_VERSION = "1.25.0"
CACHE = Path.home() / ".cache" / "rp2040py"


def find_image(variable: str = "PICO_UF2", pattern: str = "RPI_PICO-*.uf2") -> Path | None:
    """The file that the environment variable names, else the newest match in rp2040py's cache."""
    if named := os.environ.get(variable):
        return Path(named)
    # The file names carry their release date.
    return max(CACHE.glob(pattern), default=None)


def find_or_download_image() -> Path | None:
    """`find_image`, or else the official image, which rp2040py downloads into its cache."""
    from rp2040py.utils.firmware_retrieve import MICROPYTHON, retrieve

    return find_image() or retrieve(MICROPYTHON, DOWNLOADED_VERSION, "pico")
