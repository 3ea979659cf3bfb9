"""Reading and replacing what a robot has learned."""

from collections.abc import Iterator
from contextlib import contextmanager

from tropism.errors import TropismError
from tropism.storage.memory_file import PARTIAL, PREVIOUS
from tropism_host.deploy.device import BACKUPS, DATA, Device, DeviceError, open_device
from tropism_host.deploy.greeting import await_greeting, serial_number_at
from tropism_host.deploy.install import INTERRUPTED
from tropism_host.link.ports import choose_port
from tropism_host.runs.memories import NAME, States, encode, encode_version_1, parse
from tropism_host.views.memory import print_notes

PATH = f"{DATA}/{NAME}"
IMPORTED = PATH + ".imported"
# The robot's own code settles a save that was cut, as it does when it starts.
_SETTLE = f"""
try:
 from tropism.storage.memory_file import check as _check, settle as _settle
 _version = 2
except ImportError:
 from tropism.memory_file import parse as _parse, load as _settle
 _check, _version = lambda file: _parse(file.read()), 1
_notes = []
_settle('/{PATH}', _notes)
"""


@contextmanager
def open_memory(port: str | None) -> Iterator["RobotMemory"]:
    with open_device(choose_port(port)) as device:
        yield RobotMemory(device)


def import_memory(states: States, port: str | None) -> str | None:
    """Replace the robot's memory, and say what its program makes of it. Returns the name of any backup."""
    port = choose_port(port)
    serial_number = serial_number_at(port)
    with open_memory(port) as memory:
        backup = memory.replace(states)
    if memory.device.can_reset:
        hello = await_greeting(port, serial_number)
        known = {(state.name, behaviour.name) for state in hello.states for behaviour in state.behaviours}
        unused = [f"{s}/{b}" for s in states for b in states[s]["behaviours"] if (s, b) not in known]
        print_notes(hello.notes + [f"the robot's program has no use for {', '.join(unused)}"] * bool(unused))
    return backup


class RobotMemory:
    """Whatever is replaced goes to the robot's backups. A pulled cable leaves the old memory or the new."""

    def __init__(self, device: Device) -> None:
        self.device = device
        main = device.own_main()
        if main is None or INTERRUPTED.decode() in main:
            raise TropismError(
                f"The board on {device.port} has no whole Tropism on it. Run `tropism flash` first."
            )
        self._version, notes = device.evaluate("(_version, _notes)", _SETTLE)
        print_notes(notes)

    def read(self) -> States:
        content = self.device.read_file(PATH)
        return {} if content is None else parse(content, "The robot's memory")

    def read_backup(self, name: str) -> States:
        content = self.device.read_file(f"{BACKUPS}/{name}") or self.device.read_file(f"{DATA}/{name}")
        if content is None:
            names = ", ".join(sorted(kept for kept in self.device.backups() if kept.startswith("memory")))
            raise TropismError(f"The robot has no backup {name}. It has: {names or 'none'}.")
        return parse(content, f"The backup {name}")

    def replace(self, states: States) -> str | None:
        """Returns the name of the backup, if there was anything to keep."""
        device = self.device
        device.write_file(IMPORTED, encode_version_1(states) if self._version == 1 else encode(states))
        try:
            device.execute(f"with open('/{IMPORTED}', 'rb') as _f: _check(_f)")
        except DeviceError as error:
            device.remove(IMPORTED)
            raise TropismError(f"The robot cannot hold this memory, so it keeps its own. {error}") from None
        backup = self._back_up()
        device.rename(IMPORTED, PATH)
        return backup

    def reset(self) -> str | None:
        """Returns the name of the backup, if there was anything to keep."""
        backup = self._back_up()
        for path in (PATH + PARTIAL, PATH + PREVIOUS, PATH):
            if self.device.exists(path):
                self.device.remove(path)
        return backup

    def _back_up(self) -> str | None:
        content = self.device.read_file(PATH)
        if content is None:
            return None
        backup = self.device.backup_path(PATH)
        self.device.write_file(backup, content)
        return backup.rpartition("/")[2]
