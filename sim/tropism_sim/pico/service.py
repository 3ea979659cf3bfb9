"""An emulated Pico as a serial device, for `tropism flash`, mpremote or any other host."""

import time
from collections.abc import Callable

from tropism_sim.endpoint import Endpoint
from tropism_sim.pico.chip import STEP_MS, Pico

# About what an operating system buffers for a serial port.
BUFFER_BYTES = 4096


class Cable:
    """Joins the board's USB socket to an endpoint. The endpoint stays open while the board resets."""

    def __init__(self, pico: Pico, endpoint: Endpoint) -> None:
        self._pico = pico
        self._endpoint = endpoint

    def carry(self) -> None:
        """Move what is waiting, both ways. Call it every few emulated milliseconds."""
        usb = self._pico.usb
        if len(usb.unsent) < BUFFER_BYTES:
            data = self._endpoint.read(BUFFER_BYTES)
            if usb.connected:
                usb.unsent += data
        usb.port_open = self._endpoint.connected
        if usb.received:
            del usb.received[: self._endpoint.write(bytes(usb.received))]
        usb.reading = len(usb.received) < BUFFER_BYTES

    def serve(self, until: Callable[[], object]) -> None:
        """Run the board, no faster than real time, until `until()` is true."""
        while not until():
            due = time.monotonic() + STEP_MS / 1000
            self.carry()
            self._pico.run(STEP_MS)
            time.sleep(max(0.0, due - time.monotonic()))
