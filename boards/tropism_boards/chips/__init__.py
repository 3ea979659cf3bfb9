"""All that is known of each chip, in a module of its own. Each has the names that `rp2040` explains."""

from tropism.errors import TropismError
from tropism.native import const
from tropism_boards.chips import rp2040, rp2350

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

CHIPS: "tuple[Any, ...]" = (rp2040, rp2350)


def chip_in(machine: str) -> "Any":
    """The chip that a text such as "Raspberry Pi Pico with RP2040" or "RP2350B" names."""
    for chip in CHIPS:
        if chip.NAME in machine:
            return chip
    raise TropismError(
        "Tropism's drivers are for the %s, not %s" % (" and ".join(chip.NAME for chip in CHIPS), machine)
    )
