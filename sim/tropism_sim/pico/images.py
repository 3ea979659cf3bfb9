"""Where the MicroPython images are. Nothing here downloads one."""

import os
from pathlib import Path

CACHE = Path.home() / ".cache" / "rp2040py"


def find_image(variable: str = "PICO_UF2", pattern: str = "RPI_PICO-*.uf2") -> Path | None:
    """The file that the environment variable names, else the newest match in rp2040py's cache."""
    if named := os.environ.get(variable):
        return Path(named)
    # The file names carry their release date.
    return max(CACHE.glob(pattern), default=None)
