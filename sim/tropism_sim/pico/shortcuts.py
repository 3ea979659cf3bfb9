"""Spares rp2040py's compiled core work that it would do for every instruction. No cycle changes."""

from types import SimpleNamespace
from typing import Any

from rp2040py.gpio_pin import FUNCTION_PIO0, FUNCTION_PIO1
from rp2040py.rp2040 import RP2040
from rp2040py.sio import DIV_CSR, DIV_QUOTIENT, DIV_REMAINDER, DIV_UDIVIDEND, DIV_UDIVISOR

IO_PAGE = 0x40014
PIO_PAGES = 0x50200, 0x50300
FUNCTION_MASK = 0x1F
READY, DIRTY = 1, 2
DIVIDING_CYCLES = 8
ACCESSES = [f"{verb}_uint{bits}" for verb in ("read", "write") for bits in (8, 16, 32)]


def bind_bus(mcu: RP2040) -> None:
    """On every access, the compiled core looks its method up, only to see that nothing has overridden it.

    That is quickest if it finds the plain function. So the DMA, which does call them, gets bound ones.
    """
    if not type(mcu).__module__.startswith("rp2040py.native"):
        return
    bus = SimpleNamespace(**{name: getattr(mcu, name) for name in ACCESSES})
    for channel in mcu.dma.channels:
        channel.rp2040 = bus  # type: ignore[assignment]
    for name in ACCESSES:
        setattr(mcu, name, getattr(type(mcu), name))


def divide_first(mcu: RP2040) -> None:
    """MicroPython divides to look a name up, and rp2040py would try twenty other registers each time."""
    sio, core = mcu.sio, mcu.core
    read_register, write_register = sio.read_uint32, sio.write_uint32

    def read(offset: int) -> float:
        if offset == DIV_CSR:
            return sio.div_csr
        if offset == DIV_REMAINDER:
            return sio.div_remainder
        if offset == DIV_QUOTIENT:
            sio.div_csr &= ~DIRTY
            return sio.div_quotient
        return read_register(offset)

    def write(offset: int, value: int) -> None:
        if offset == DIV_UDIVIDEND and value >= 0 and sio.div_divisor > 0:
            sio.div_dividend = value
        elif offset == DIV_UDIVISOR and value > 0 and sio.div_dividend >= 0:
            sio.div_divisor = value
        else:
            write_register(offset, value)
            return
        sio.div_quotient, sio.div_remainder = divmod(sio.div_dividend, sio.div_divisor)
        sio.div_csr = READY | DIRTY
        core.cycles += DIVIDING_CYCLES

    sio.read_uint32, sio.write_uint32 = read, write  # type: ignore[method-assign]


class IdlePios:
    """Keeps the PIO blocks off the list that the core polls, until one is addressed or given a pin."""

    def __init__(self, mcu: RP2040) -> None:
        self._mcu = mcu
        self._blocks = dict(zip(PIO_PAGES, mcu.pio, strict=True))
        pins = mcu.peripherals[IO_PAGE]
        write_register = pins.write_uint32

        def write(offset: int, value: int) -> None:
            if value & FUNCTION_MASK in (FUNCTION_PIO0, FUNCTION_PIO1):
                self.show()
            write_register(offset, value)

        pins.write_uint32 = write  # type: ignore[method-assign]
        self.hide()

    def hide(self) -> None:
        """For a chip that has just been reset."""
        self._mcu.pio.clear()
        self._mcu.peripherals.update({page: _Doorbell(self, block) for page, block in self._blocks.items()})

    def show(self) -> None:
        self._mcu.pio[:] = self._blocks.values()
        self._mcu.peripherals.update(self._blocks)


class _Doorbell:
    def __init__(self, pios: IdlePios, block: object) -> None:
        self._pios, self._block = pios, block

    def __getattr__(self, name: str) -> Any:
        self._pios.show()
        return getattr(self._block, name)
