"""From a board on a cable to a robot that has greeted its host."""

from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

from tropism.errors import TropismError
from tropism_host.deploy.bootsel import Image, install_micropython
from tropism_host.deploy.device import Device, open_device
from tropism_host.deploy.greeting import await_greeting
from tropism_host.deploy.install import install, read_receipt
from tropism_host.deploy.wiring_choice import choose_board
from tropism_host.events import Hello
from tropism_host.link import ports
from tropism_host.project.build import build
from tropism_host.project.check import Rehearsal, vet
from tropism_host.project.costs import FREE_HEAP, PICO_HEAP
from tropism_host.project.findings import Finding, refuse
from tropism_host.views.terminal import err, out, plain, print_json, progress
from tropism_host.views.wording import counted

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


def flash_boards(flasher: "Flasher", port: str | None, every: bool, as_json: bool) -> None:
    """Flash the board on `port`, the only one, or every one, and say what became of each."""
    outcomes = []
    for found in flasher.select(port, every):
        outcomes.append(outcome := flasher.flash(found, port))
        if not as_json:
            _report(outcome, flasher.program.stem)
        if every and outcome.error:
            err.print(plain(f"{outcome.port}: failed. {outcome.error}"))
    if as_json:
        print_json({"program": str(flasher.program), "boards": [asdict(outcome) for outcome in outcomes]})
    if failed := [outcome for outcome in outcomes if outcome.error]:
        names = ", ".join(outcome.port for outcome in failed)
        raise TropismError(
            f"{len(failed)} of {len(outcomes)} boards failed: {names}." if every else failed[0].error
        )
    if not as_json and all(outcome.greeted for outcome in outcomes):
        out.print("A robot stands still until you press its button, or start it from `tropism monitor`.")


class Flasher:
    """Puts one program on any number of boards. What can be checked without a board is checked at once."""

    def __init__(self, program: Path, board: str | None, firmware: Path | None, rehearse: Rehearsal) -> None:
        self.program = program
        self._board = board
        self._image = Image(firmware) if firmware else None
        self._vet = cache(lambda board: vet(program, board, rehearse))
        self._findings = self._vet(board)

    def select(self, port: str | None, every: bool) -> list[ports.Found]:
        if port is not None and not self._image:
            return [ports.Found(port, "named")]
        try:
            boards = ports.bootsel_boards() if self._image else ports.find_boards()
        except TropismError as error:  # with no board to ask, a Pico is assumed
            raise TropismError("\n".join(map(str, [*self._findings, error]))) from None
        if not boards:
            raise TropismError("--firmware needs a board in BOOTSEL mode: hold BOOTSEL while you plug it in.")
        if every:
            return ports.find_boards()
        if len(boards) > 1:
            cure = "Leave one plugged in" if self._image else "Name one with --port"
            raise TropismError(
                f"There are several boards: {', '.join(map(str, boards))}.\n{cure}, or use --all."
            )
        return boards

    def flash(self, found: ports.Found, port: str | None) -> Outcome:
        outcome = Outcome(found.address)
        try:
            outcome.port = install_micropython(self._image, found, port) if self._image else found.port()
            serial_number = ports.serial_number_at(outcome.port)
            with open_device(outcome.port) as device:
                self._copy(device, outcome)
            if device.can_reset:
                _hear(await_greeting(outcome.port, serial_number), outcome)
        except (TropismError, OSError) as error:
            outcome.error = str(error)
        return outcome

    def _copy(self, device: Device, outcome: Outcome) -> None:
        _check_fitness(device)
        outcome.board = choose_board(device, self._board, [self.program.parent, Path()])
        findings = [finding for finding in self._vet(outcome.board) if _holds(finding, device)]
        refuse(findings)
        outcome.notes = [f"warning: {finding}" for finding in findings]
        outcome.target = str(device.target)
        files = build(self.program, outcome.board, device.target)
        with progress() as bar:
            task = bar.add_task(plain(f"Copying to {device.port}"))
            outcome.copied, outcome.removed = install(
                device,
                files,
                outcome.backups.__setitem__,
                lambda done, total: bar.update(task, completed=done, total=total),
            )


def _holds(finding: Finding, device: Device) -> bool:
    """Whether what is so of a bare Pico is so of this board."""
    if finding.heap_bytes and device.platform == "rp2":
        return finding.heap_bytes > FREE_HEAP + max(0, device.heap_bytes() - PICO_HEAP)
    return not (finding.lacks and device.offers(finding.lacks, read_receipt(device)))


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
    outcome.notes += hello.notes
    if hello.fault and not hello.states:
        raise TropismError(
            f"The robot on {outcome.port} cannot run ({hello.fault.reason}):\n{hello.fault.detail}"
        )
    if hello.fault and hello.fault.reason not in PAST_FAULTS:
        outcome.notes.append(f"its last fault ({hello.fault.reason}): {hello.fault.detail}")


def _report(outcome: Outcome, program: str) -> None:
    lines = [f"its /{path} is kept as /{backup}" for path, backup in outcome.backups.items()]
    lines += outcome.notes
    if not outcome.error:
        copied = (
            f"{counted(len(outcome.copied), 'file')} copied and verified" if outcome.copied else "unchanged"
        )
        state = (
            "is ready" if outcome.greeted else "is installed, but this MicroPython has no reset to start it"
        )
        lines.append(f"{program} {state} ({outcome.board}, {outcome.target}; {copied})")
    for line in lines:
        out.print(plain(f"{outcome.port}: {line}"))
