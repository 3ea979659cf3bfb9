"""The arena as one more board: what the firmware sees in place of pins."""

from pathlib import Path

from tropism.bot import Bot
from tropism.interfaces import Port
from tropism.link.journal import CLOCK_MASK
from tropism_boards import pico
from tropism_boards.parts import Analogue, Battery, Chassis, Switch
from tropism_host.project.board_files import load_board
from tropism_sim.arena.body import SONAR_MAX_MM
from tropism_sim.arena.physics import Arena
from tropism_sim.arena.world_file import load_world

PING_MS = 60

FULLY_EQUIPPED = pico.BOARD.replace(
    name="sim",
    sensors={
        **pico.BOARD.parts,
        "bump_left": Switch(4),
        "bump_right": Switch(5),
        "light_left": Analogue(27),
        "light_right": Analogue(28),
        "battery_mv": Battery(29, full_scale_mv=9900),
    },
    low_battery_mv=4300,
)
MODELLED = FULLY_EQUIPPED.sensors


def make_arena(world: str | Path, board: str | Path | Chassis | None, seed: int) -> Arena:
    """The robot that `board` names, or else one with every sensor that is modelled, in `world`."""
    chassis = load_board(board) if isinstance(board, str | Path) else board or FULLY_EQUIPPED
    return Arena(load_world(world, chassis.radius_mm), chassis, seed)


class SimulatedBoard:
    """A sensor of the user's own, which the arena does not model, reads 0."""

    def __init__(self, arena: Arena, port: Port) -> None:
        chassis = arena.chassis
        self.name = chassis.name
        self.sensors = chassis.sensors
        self.tick_ms = chassis.tick_ms
        self.max_effort = chassis.max_effort
        self.slew = chassis.slew
        self.low_battery_mv = chassis.low_battery_mv
        self.port = port
        self._arena = arena
        self._ping_at_ms = 0.0
        self._echo_mm = arena.range_mm()
        readers = {
            "range_mm": self._range_mm,
            "floor": arena.floor,
            "bump_left": lambda: arena.bump_left,
            "bump_right": lambda: arena.bump_right,
            "light_left": arena.light_left,
            "light_right": arena.light_right,
            "battery_mv": arena.battery_mv,
        }
        self._readers = [(name, readers.get(name, lambda: 0)) for name in self.sensors]

    def sense(self, bot: Bot) -> None:
        for name, read in self._readers:
            setattr(bot, name, int(read()))

    def drive(self, left: int, right: int) -> None:
        self._arena.efforts = left, right

    def halt(self) -> None:
        self.drive(0, 0)

    def tend(self, bot: Bot, running: bool) -> bool:
        return False

    def watch(self, armed: bool) -> None:
        """A `Supervisor` is the watchdog here, and it is always armed."""

    def clock_us(self) -> int:
        return int(self._arena.time_ms * 1000) & CLOCK_MASK

    def has_slack(self) -> bool:
        return True

    def collect(self) -> bool:
        """CPython needs no prompting."""
        return True

    def _range_mm(self) -> float:
        """The last echo. One that is sent for on this tick comes too late for it."""
        heard = self._echo_mm
        if self._arena.time_ms >= self._ping_at_ms:
            self._ping_at_ms = self._arena.time_ms + PING_MS
            self._echo_mm = self._arena.range_mm()
        return heard or SONAR_MAX_MM
