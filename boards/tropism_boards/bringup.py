"""The board's half of `tropism check`."""

from time import sleep_ms

from tropism.guard import Guard
from tropism.native import const
from tropism_boards import calibration
from tropism_boards.assembly import assemble, load_chassis, open_sensors

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

_LONGEST_PULSE_MS = const(2000)


class Bringup:
    """It also plays the bot, since the drivers want one."""

    def __init__(self, board_module: str) -> None:
        self._chassis = load_chassis(board_module)
        self._sensors = open_sensors(self._chassis)
        self._hardware = assemble(self._chassis, self._sensors, calibration.neutral())[0]
        self._bot: Any = self
        self._faults: dict[str, str] = {}
        self._presses = 0

    def lose(self, sensor: str, why: str) -> None:
        self._faults[sensor] = why

    def look(self, ms: int) -> "tuple[dict[str, int | str], int]":
        """After `ms`: each sensor's value, or why it is dead; and the button's presses so far."""
        for _ in range(1 + ms // self._hardware.tick_ms):
            self._presses += self._hardware.tend(self._bot, False)
            sleep_ms(self._hardware.tick_ms)
        values = [(sensor.name, sensor.read()) for sensor in self._sensors]
        return {name: self._faults[name] if value is None else value for name, value in values}, self._presses

    def pulse(self, left: int, right: int, ms: int, tuning: bytes) -> None:
        """Drive under a calibration. The board ends it, so that a pulled cable leaves no wheel turning."""
        hardware = assemble(self._chassis, [], calibration.parse(tuning, self._chassis))[0]
        guard = Guard(hardware)
        hardware.watch(True)
        try:
            for _ in range(min(ms, _LONGEST_PULSE_MS) // hardware.tick_ms):
                guard.drive(left, right)
                if hardware.tend(self._bot, True):
                    break
                sleep_ms(hardware.tick_ms)
        finally:
            guard.halt()
            hardware.watch(False)
            hardware.panel.light(False)
