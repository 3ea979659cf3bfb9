"""Mistakes in a robot's description, found on the desktop before they reach any pin."""

import keyword
from collections.abc import Iterator
from typing import NamedTuple

from tropism.bot import Bot
from tropism.errors import TropismError
from tropism_boards.parts import Analogue, Battery, Chassis, Custom, Motor, Sonar, Switch, Uart


class BoardError(TropismError):
    """A mistake in a board file."""


class Chip(NamedTuple):
    pins: range
    analogue: range


CHIPS = {
    "RP2040": Chip(range(30), range(26, 30)),
    "RP2350A": Chip(range(30), range(26, 30)),
    "RP2350B": Chip(range(48), range(40, 48)),
}
LIMITS = {
    "track_mm": (20, 1000),
    "radius_mm": (10, 500),
    "top_speed_mm_s": (10, 3000),
    "max_effort": (1, 100),
    "slew": (10, 100_000),
    "low_battery_mv": (0, 30_000),
    "tick_ms": (10, 100),
    "pwm_hz": (20, 50_000),
}
RESERVED = {*dir(Bot((), 0)), "found_food"}


def check_chassis(board: Chassis) -> None:
    """Raise BoardError for the first mistake."""
    if not (isinstance(board.name, str) and board.name.isprintable() and 0 < len(board.name) <= 32):
        raise BoardError(f"the name {board.name!r} must be text of 1 to 32 characters.")
    if board.chip not in tuple(CHIPS):
        raise BoardError(f"chip is {board.chip!r}; choose {', '.join(CHIPS)}.")
    for setting, (low, high) in LIMITS.items():
        _check_number(setting, getattr(board, setting), low, high)
    _check_kinds(board)
    _check_pins(board)
    _check_pwm(board)
    for name, part in board.parts.items():
        if isinstance(part, Analogue):
            _check_analogue(name, part, board.chip)
    _check_battery(board)
    if board.link:
        _check_uart(board.link)
    if board.on_rp2350:
        try:
            check_chassis(board.on_rp2350)
        except BoardError as error:
            raise BoardError(f"on the RP2350, {error}") from None


def _check_number(what: str, value: object, low: int, high: int) -> None:
    if type(value) is not int or not low <= value <= high:
        raise BoardError(f"{what} is {value!r}; it must be a whole number from {low} to {high}.")


def _check_kinds(board: Chassis) -> None:
    for side in ("left", "right"):
        if not isinstance(getattr(board, side), Motor):
            raise BoardError(f"{side} must be TwoPwm(...), DirectionPwm(...) or TwoDirectionsPwm(...).")
    if not isinstance(board.link, Uart | None):
        raise BoardError("link must be Uart(tx, rx), or be left out for USB.")
    if not isinstance(board.parts, dict):
        raise BoardError('sensors must be a dict, such as {"floor": Analogue(26)}.')
    for name, part in board.parts.items():
        usable = isinstance(name, str) and name.isascii() and name.isidentifier() and name[0] != "_"
        if not usable or keyword.iskeyword(name) or name in RESERVED:
            raise BoardError(f"a program could not read a sensor named {name!r} as bot.{name}. Rename it.")
        if not isinstance(part, Sonar | Analogue | Switch | Custom):
            raise BoardError(f"sensor {name} must be a Sonar, Analogue, Battery, Switch or Custom(...).")
        if isinstance(part, Custom) and not (callable(part.connect) and isinstance(part.pins, tuple | list)):
            raise BoardError(f"sensor {name} must be Custom(function, pins=(...)); do not call the function.")


def _uses(board: Chassis) -> Iterator[tuple[int, str, bool]]:
    """Each pin, what uses it, and whether it may be a bus that custom sensors share."""
    yield from ((pin, "the left motor", False) for pin in board.left.pins)
    yield from ((pin, "the right motor", False) for pin in board.right.pins)
    for name, part in board.parts.items():
        yield from ((pin, f"sensor {name}", isinstance(part, Custom)) for pin in part.pins)
    if board.link:
        yield from ((pin, "the link", False) for pin in board.link.pins)
    for role in ("standby", "button", "led"):
        pin = getattr(board, role)
        if pin is not None and (role, pin) != ("led", "LED"):
            yield pin, f"the {role}", False


def _check_pins(board: Chassis) -> None:
    taken: dict[int, tuple[str, bool]] = {}
    for pin, user, shared in _uses(board):
        _check_number(f"a pin of {user}", pin, 0, CHIPS[board.chip].pins[-1])
        if pin in taken and not (shared and taken[pin][1]):
            raise BoardError(f"GP{pin} is used by both {taken[pin][0]} and {user}. Give each its own pin.")
        taken[pin] = user, shared


def _check_pwm(board: Chassis) -> None:
    channels: dict[int, int] = {}
    for pin in board.left.pwm + board.right.pwm:
        other = channels.setdefault(pin % 16 if pin < 32 else 16 + pin % 8, pin)
        if other != pin:
            raise BoardError(
                f"GP{other} and GP{pin} share one PWM channel, so they would always carry the same signal. "
                "Move one of them."
            )


def _check_analogue(name: str, part: Analogue, chip: str) -> None:
    pins = CHIPS[chip].analogue
    if part.pins[0] not in pins:
        raise BoardError(
            f"sensor {name} is on GP{part.pins[0]}, which cannot read a voltage. "
            f"On the {chip} use GP{pins[0]} to GP{pins[-1]}."
        )
    _check_number(f"low of sensor {name}", part.low, 0, 65535)
    _check_number(f"high of sensor {name}", part.high, 0, 65535)
    _check_number(f"full_scale_mv of sensor {name}", part.top, 1000, 60_000)
    if abs(part.high - part.low) < 256:
        raise BoardError(f"low and high of sensor {name} are too close. They are raw readings, 0 to 65535.")


def _check_battery(board: Chassis) -> None:
    for name, part in board.parts.items():
        if isinstance(part, Battery) and name != "battery_mv":
            raise BoardError(f"the battery is named {name}; only battery_mv can stop the robot. Rename it.")
    if ("battery_mv" in board.parts) != (board.low_battery_mv > 0):
        raise BoardError("a battery_mv sensor and low_battery_mv go together. Give both or neither.")


def _check_uart(link: Uart) -> None:
    _check_number("the link's baud", link.baud, 9600, 1_000_000)
    tx, rx = link.pins
    if (tx % 4, rx % 4) != (0, 1) or (tx + 4) & 8 != (rx + 4) & 8:
        raise BoardError(
            f"no UART has tx on GP{tx} and rx on GP{rx}. Use 0 and 1, 4 and 5, 12 and 13, or 16 and 17."
        )
