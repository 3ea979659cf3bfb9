"""The start button and the status LED."""

from time import ticks_ms

from machine import Pin

from tropism.native import const

_STEADY_TICKS = const(2)


class Panel:
    def __init__(self, button: "int | None", led: "int | str | None") -> None:
        self._button = None if button is None else Pin(button, Pin.IN, Pin.PULL_UP)
        self._led = None if led is None else Pin(led, Pin.OUT, value=0)
        self._level = 0  # as if pressed, so that a button held at boot starts nothing
        self._steady = 0
        self._lit = False

    def was_pressed(self) -> bool:
        """Call every tick. True once per press: bounces and spikes do not last for two ticks."""
        if not self._button or self._button.value() == self._level:
            self._steady = 0
            return False
        self._steady += 1
        if self._steady < _STEADY_TICKS:
            return False
        self._steady = 0
        self._level ^= 1
        return self._level == 0

    def show(self, running: bool) -> None:
        """Lit while running; a flash a second while waiting."""
        self.light(running or ticks_ms() & 1023 < 128)

    def light(self, lit: bool) -> None:
        # Only on a change: behind a Wi-Fi chip, the LED is slow to reach.
        if lit != self._lit and self._led:
            self._lit = lit
            self._led.value(lit)
