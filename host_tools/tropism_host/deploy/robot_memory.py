"""Reading and replacing what a robot has learned."""

import json
from pathlib import Path
from typing import Any

from tropism.errors import TropismError
from tropism.storage import memory_file
from tropism_host.deploy.device import BACKUPS, DATA, Device, DeviceError
from tropism_host.deploy.install import INTERRUPTED

PATH = f"{DATA}/memory.json"
IMPORTED = PATH + ".imported"

States = dict[str, dict[str, Any]]


def read_file(path: Path) -> States:
    if path.stat().st_size > memory_file.MAX_BYTES:
        raise TropismError(
            f"{path} is larger than a memory may be, {memory_file.MAX_BYTES} bytes. Is it the right file?"
        )
    return _parse(path.read_bytes(), str(path))


def write_file(path: Path, states: States, overwrite: bool) -> None:
    with path.open("w" if overwrite else "x", encoding="utf-8") as file:
        file.write(json.dumps(memory_file.document(states), indent=2) + "\n")


def tallies(states: States) -> dict[str, dict[str, dict[str, Any]]]:
    """Each behaviour's scored trials and their mean, by state."""
    return {
        name: {behaviour: _tally(row) for behaviour, row in sorted(state["behaviours"].items())}
        for name, state in sorted(states.items())
    }


def _tally(row: dict[str, Any]) -> dict[str, Any]:
    owed = row.get("owed", [])
    trials = row["trials"] + len(owed)
    return {"trials": trials, "mean": (row["total"] / 1000 + sum(owed)) / trials if trials else None}


class RobotMemory:
    """Whatever is replaced goes to the robot's backups. A pulled cable leaves the old memory or the new."""

    def __init__(self, device: Device) -> None:
        self.device = device
        main = device.own_main()
        if main is None or INTERRUPTED.decode() in main:
            raise TropismError(
                f"The board on {device.port} has no whole Tropism on it. Run `tropism flash` first."
            )
        # The robot's own code settles a save that was cut, as it does when it starts.
        setup = f"import tropism.storage.memory_file as _memory\n_notes = []\n_memory.load('/{PATH}', _notes)"
        self.notes: list[str] = device.evaluate("_notes", setup)

    def read(self) -> States:
        content = self.device.read_file(PATH)
        return {} if content is None else _parse(content, "The robot's memory")

    def read_backup(self, name: str) -> States:
        content = self.device.read_file(f"{BACKUPS}/{name}") or self.device.read_file(f"{DATA}/{name}")
        if content is None:
            names = ", ".join(sorted(kept for kept in self.device.backups() if kept.startswith("memory")))
            raise TropismError(f"The robot has no backup {name}. It has: {names or 'none'}.")
        return _parse(content, f"The backup {name}")

    def replace(self, states: States) -> str | None:
        """Returns the name of the backup, if there was anything to keep."""
        device = self.device
        device.write_file(IMPORTED, json.dumps(memory_file.document(states)).encode())
        try:
            device.execute(f"with open('/{IMPORTED}', 'rb') as _f: _memory.parse(_f.read())")
        except DeviceError as error:
            device.remove(IMPORTED)
            raise TropismError(f"The robot cannot hold this memory, so it keeps its own. {error}") from None
        backup = self._back_up()
        device.rename(IMPORTED, PATH)
        return backup

    def reset(self) -> str | None:
        """Returns the name of the backup, if there was anything to keep."""
        backup = self._back_up()
        for path in (PATH + memory_file.PARTIAL, PATH + memory_file.PREVIOUS, PATH):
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


def _parse(content: bytes, name: str) -> States:
    try:
        return memory_file.parse(content)
    except ValueError as error:
        raise TropismError(
            f"{name} cannot be used: {error}. "
            "Make one with `tropism memory export` or `tropism sim --memory`."
        ) from None
