"""`tropism sim --on pico`: builds a program as for a real board, and boots it on the emulated one."""

import os
import signal
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tropism.errors import TropismError
from tropism_host.project.build import build
from tropism_host.views.terminal import err, plain
from tropism_sim.arena.physics import Arena
from tropism_sim.pico.images import find_or_download_image
from tropism_sim.simulation import Mind

if TYPE_CHECKING:
    from tropism_sim.pico.simulation import PicoSimulation


def boot_pico(mind: Mind, board: str, arena: Arena, image: Path | None) -> "PicoSimulation":
    if not (find_spec("rp2040py") and find_spec("littlefs")):
        raise TropismError("--on pico needs the emulator. Install Tropism with its extra `pico`.")
    from tropism_sim.pico.simulation import PicoSimulation

    assert isinstance(mind.program, Path)
    files = build(mind.program, board)
    with err.status("Booting the emulated Pico"):
        pico = PicoSimulation(files, image or find_or_download_image(), arena, mind.seed, mind.memory)
    for note in pico.notes:
        err.print(plain(note))
    return pico


def offer_power_switch(pico: "PicoSimulation") -> None:
    if hasattr(signal, "SIGUSR1"):  # not on Windows
        signal.signal(signal.SIGUSR1, lambda *_: pico.pull_power())
        err.print(f"To pull its power for an instant: kill -USR1 {os.getpid()}")


def describe_figures(figures: dict[str, float | None]) -> str:
    if figures["reaction_us_median"] is None:
        return "On the emulated Pico: it did not drive, so there is nothing to time."
    return (
        "On the emulated Pico: reaction {reaction_us_median} us (worst {reaction_us_max}), "
        "busy {busy_percent}%, heap {heap_bytes} bytes.".format(**figures)
    )
