"""What the runtime asks of a board and of a program. For type checkers; never put on a board."""

from collections.abc import Callable, Generator
from typing import Protocol

from tropism.bot import Bot

Steps = Generator[float | None, None, None]
"""One run of a behaviour."""
Clue = Callable[[Bot], int]
Behaviour = Callable[[Bot], Steps]
Message = tuple[object, ...]
"""A frame for the host: its kind, then its fields."""


class Port(Protocol):
    """A byte stream to the host. No call ever waits, and none works for more than 3 ms."""

    def read(self) -> bytes:
        """Some of the bytes that have arrived; empty if there are none."""

    def write(self, data: bytes) -> int:
        """Send what fits of `data`, which is the rest of a line, and return how many bytes that was."""


class Radio(Protocol):
    """Packets to and from whoever has connected. No call ever waits. Any may raise OSError."""

    packet_bytes: int

    def peer(self) -> int:
        """A new number for each connection; 0 while there is none. Call it every tick."""

    def read(self) -> bytes: ...

    def send(self, data: bytes) -> int:
        """Send a packet's worth of `data` if the last has arrived, and return how many bytes that was."""

    def hang_up(self) -> None: ...

    def noise(self, size: int) -> bytes:
        """Bytes that nobody can foresee."""


class Board(Protocol):
    """A robot's hardware, real or simulated."""

    name: str
    sensors: tuple[str, ...]
    """The attributes that `sense` and `tend` put on the bot."""
    tick_ms: int
    max_effort: int
    """The guard's cap, in percent."""
    slew: int
    """The most that effort may change, in percent per second."""
    low_battery_mv: int
    outputs: dict[str, tuple[int, int]]
    """What `bot.set` can reach, such as servos, each with its least and greatest value."""
    port: Port

    def sense(self, bot: Bot) -> None:
        """Put fresh readings on `bot`. Allocates nothing."""

    def drive(self, left: int, right: int) -> None:
        """Set the motors' efforts, -100 to 100. Allocates nothing."""

    def halt(self) -> None:
        """Take every motor pin low, in a way that outlasts the program. `drive` works afterwards."""

    def set_output(self, name: str, value: int) -> None:
        """Hold an output at a value that is within its limits."""

    def release_outputs(self) -> None:
        """Let every output go limp, in a way that outlasts the program. `set_output` works afterwards."""

    def reset_odometry(self) -> None:
        """Make the wheels' distances and the heading count from here."""

    def tend(self, bot: Bot, running: bool) -> bool:
        """Do the tick's slow chores and feed the watchdog. True once per press of the button.

        A sensor that has died is reported with `bot.lose`, and left off `bot` until it recovers.
        """

    def watch(self, armed: bool) -> None:
        """Arm or disarm the watchdog."""

    def clock_us(self) -> int:
        """Microseconds, modulo 2**30."""

    def has_slack(self) -> bool:
        """Whether 5 ms more of work would still end before the next tick."""

    def collect(self) -> bool:
        """Collect garbage, unless that would run into the next tick. Returns whether it did."""
