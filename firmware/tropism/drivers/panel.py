"""The start button and the status LED."""

from time import ticks_diff, ticks_ms

from machine import Pin

from tropism.native import const

_STEADY_MS = const(30)


class Panel:
    def __init__(self, button: "int | None", led: "Pin | None", tick_ms: int) -> None:
        self._led = led
        self._tick_ms = tick_ms
        self._level = 0  # as if pressed, so that a button held at boot starts nothing
        self._steady_ms = 0
        self._looked_ms = ticks_ms()
        self._lit = self._fell = False
        self._button = None if button is None else Pin(button, Pin.IN, Pin.PULL_UP)
        if self._button:
            self._button.irq(self._on_fall, Pin.IRQ_FALLING, hard=True)

    def tend(self, running: bool) -> bool:
        """Call every tick. True once per press: bounces and spikes do not last."""
        before_ms = self._looked_ms
        self._looked_ms = now_ms = ticks_ms()
        # Lit while running; a flash a second while waiting. Behind a Wi-Fi chip, the LED is slow to reach.
        if (running or now_ms & 1023 < 128) != self._lit:
            self.light(not self._lit)
        if self._fell or self._steady_ms:
            self._fell = False
            # A pause can hide a whole press, but the chip remembers its edge. That is enough to stop for.
            if running and self._level and ticks_diff(now_ms, before_ms) > 2 * self._tick_ms:
                self._level = self._steady_ms = 0
                return True
        if not self._button or self._button.value() == self._level:
            self._steady_ms = 0
            return False
        self._steady_ms += self._tick_ms
        if self._steady_ms < _STEADY_MS:
            return False
        self._steady_ms = 0
        self._level ^= 1
        return self._level == 0

    def _on_fall(self, button: Pin) -> None:
        self._fell = True

    def light(self, lit: bool) -> None:
        self._lit = lit
        if self._led:
            self._led.value(lit)
