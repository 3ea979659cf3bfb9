"""From a board on a cable to a robot that has greeted its host."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from tropism.errors import TropismError
from tropism_host.deploy.bootsel import Image, install_micropython
from tropism_host.deploy.device import Device, open_device
from tropism_host.deploy.greeting import await_greeting, serial_number_at
from tropism_host.deploy.install import Progress, install
from tropism_host.deploy.wiring_choice import choose_board
from tropism_host.events import Hello
from tropism_host.link import ports
from tropism_host.project.build import build
from tropism_sim.rehearsal import rehearse

# The Unix port has no pins to harm, and stands in for a board in tests.
PLATFORMS = ("rp2", "linux", "darwin")
# Breaking in is itself kept as a fault, and these others no longer hold once a program has loaded.
PAST_FAULTS = ("interrupt", "program", "board", "calibration")


@dataclass
class Outcome:
    """What became of one board. `error` is None if all went well."""

    port: str
    error: str | None = None
    board: str | None = None
    target: str | None = None
    copied: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    backups: dict[str, str] = field(default_factory=dict)
    greeted: bool = False
    notes: list[str] = field(default_factory=list)


def select_boards(port: str | None, every: bool, has_firmware: bool) -> list[ports.Found]:
    if port is not None and not has_firmware:
        return [ports.Found(port, "named")]
    boards = ports.bootsel_boards() if has_firmware else ports.find_boards()
    if not boards:
        raise TropismError("--firmware needs a board in BOOTSEL mode: hold BOOTSEL while you plug it in.")
    if every:
        return ports.find_boards()
    if len(boards) > 1:
        cure = "Leave one plugged in" if has_firmware else "Name one with --port"
        raise TropismError(f"There are several boards: {', '.join(map(str, boards))}.\n{cure}, or use --all.")
    return boards


class Flasher:
    """Puts one program on any number of boards. What can be checked without a board is checked at once."""

    def __init__(self, program: Path, board: str | None, firmware: Path | None) -> None:
        self._program = program
        self._board = board
        self._image = Image(firmware) if firmware else None
        self._rehearse = cache(rehearse)
        if board:
            self._rehearse(program, board)

    def flash(self, found: ports.Found, port: str | None, on_progress: Progress) -> Outcome:
        outcome = Outcome(found.address)
        try:
            outcome.port = install_micropython(self._image, found, port) if self._image else found.port()
            serial_number = serial_number_at(outcome.port)
            with open_device(outcome.port) as device:
                self._copy(device, outcome, on_progress)
            if device.can_reset:
                _hear(await_greeting(outcome.port, serial_number), outcome)
        except (TropismError, OSError) as error:
            outcome.error = str(error)
        return outcome

    def _copy(self, device: Device, outcome: Outcome, on_progress: Progress) -> None:
        _check_fitness(device)
        outcome.board = choose_board(device, self._board, [self._program.parent, Path()])
        self._rehearse(self._program, outcome.board)
        outcome.target = str(device.target)
        files = build(self._program, outcome.board, device.target)
        changes = install(device, files, outcome.backups.__setitem__, on_progress)
        outcome.copied, outcome.removed = changes.copied, changes.removed


def _check_fitness(device: Device) -> None:
    if device.boot_problem:
        raise TropismError(
            f"The boot.py on {device.port} {device.boot_problem}, so the robot would never start.\n"
            "Mend it, or copy it off and remove it: `mpremote resume cp :boot.py . + rm :boot.py`."
        )
    if device.platform not in PLATFORMS:
        raise TropismError(
            f"The board on {device.port} is a {device.machine}, and Tropism's drivers are for the RP2040 "
            "and RP2350.\nThe library alone runs on any board: install it with `mpremote mip install`."
        )


def _hear(hello: Hello, outcome: Outcome) -> None:
    outcome.greeted = True
    outcome.notes = list(hello.notes)
    if hello.fault and not hello.states:
        raise TropismError(
            f"The robot on {outcome.port} cannot run ({hello.fault.reason}):\n{hello.fault.detail}"
        )
    if hello.fault and hello.fault.reason not in PAST_FAULTS:
        outcome.notes.append(f"its last fault ({hello.fault.reason}): {hello.fault.detail}")
