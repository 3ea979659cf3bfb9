"""From power to a runtime. Whatever fails on the way, the result is a robot that can say so."""

import json
import os

from tropism.errors import TropismError, traceback_text
from tropism.native import const
from tropism.rng import derive
from tropism.runtime import Runtime
from tropism_boards import calibration
from tropism_boards.assembly import assemble, load_chassis, open_sensors
from tropism_boards.parts import Chassis, Motor

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.drivers.hardware import Hardware
    from tropism.state import State

_HANG = (
    "the program did not yield for 0.7 s, so the watchdog reset the board; look for a loop or a sleep in it"
)


def prepare(board_module: str) -> "tuple[Runtime, Hardware]":
    chassis = Chassis("unknown", left=Motor(()), right=Motor(()), sensors={})
    sensors, tuning = [], calibration.neutral()
    states = fault = None
    stage = "board"
    try:
        chassis = load_chassis(board_module)
        sensors = open_sensors(chassis)
        stage = "calibration"
        tuning = calibration.load(chassis)
        stage = "program"
        states = _load_program()
    except (Exception, SystemExit) as error:
        fault = _describe(error)

    hardware, hung = assemble(chassis, sensors, tuning)
    seed, boot = _random(), derive(_random(), _count_boot())
    files = calibration.FOLDER + "/memory.json", calibration.FOLDER + "/cause.json"
    try:
        runtime = Runtime(states, hardware, seed, boot, *files)
    except Exception as error:
        fault = _describe(error)
        runtime = Runtime(None, hardware, seed, boot, *files)
    if fault or hung:
        runtime.fail(stage if fault else "watchdog", fault or _HANG)
        runtime.link.greet()  # again, now with the cause
    return runtime, hardware


def _load_program() -> "Sequence[State]":
    states: Sequence[State] | None = getattr(__import__("program"), "STATES", None)
    if states is None:
        raise TropismError("program.py needs a list called STATES")
    return states


def _describe(error: BaseException) -> str:
    return str(error) if isinstance(error, TropismError) else traceback_text(error)


def _random() -> int:
    return int.from_bytes(os.urandom(4), "little") >> 2


def _count_boot() -> int:
    """One more than last time. With a full flash or a spoilt file, randomness alone tells boots apart."""
    path = calibration.FOLDER + "/boots.json"
    try:
        with open(path) as file:
            boots = (int(json.load(file)["boots"]) + 1) & 0xFFFFFF
    except (OSError, ValueError, KeyError, TypeError):
        boots = 1
    try:
        os.mkdir(calibration.FOLDER)
    except OSError:
        pass
    try:
        with open(path, "w") as file:
            file.write('{"version": 1, "boots": %d}' % boots)
    except OSError:
        pass
    return boots
