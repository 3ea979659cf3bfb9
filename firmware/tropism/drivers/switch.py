"""A switch to ground, as a bumper has."""

from machine import Pin


class SwitchSensor:
    def __init__(self, pin: int, normally_closed: bool) -> None:
        self._pin = Pin(pin, Pin.IN, Pin.PULL_UP)
        self._at_rest = 0 if normally_closed else 1

    def read(self) -> int:
        return self._pin.value() ^ self._at_rest
