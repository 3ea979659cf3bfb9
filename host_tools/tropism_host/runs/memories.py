"""Memory files on the desktop: reading them, writing them, and keeping a simulated robot's."""

import io
import json
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from copy import deepcopy
from functools import partial
from pathlib import Path, PurePath
from typing import Any, Self

from filelock import FileLock, Timeout

from tropism.errors import TropismError
from tropism.storage import memory_file
from tropism.storage.memory import SAVE_FAILED
from tropism.storage.origins import BOARD_RUNS, shorten
from tropism_host.events import Event, Hello, Note, Saved
from tropism_host.files import check_output, is_stream, write_file
from tropism_host.runs.stats import Sample

NAME = "memory.json"  # on a robot
MAX_BYTES = 4_000_000

States = dict[str, dict[str, Any]]
"""The "states" object of docs/memory.md."""
Flash = Mapping[str, bytes]


def parse(content: bytes, name: object = "The memory") -> States:
    with suppress(ValueError, RecursionError):  # `check` then says what is wrong.
        content = json.dumps(json.loads(content)).encode()  # An editor may have saved it in any encoding.
    file = io.BytesIO(content)
    try:
        memory_file.check(file)
    except ValueError as error:
        raise TropismError(
            f"{name} cannot be used: {error}. "
            "A memory comes from `tropism memory export`, or from `tropism sim --memory` with a new name."
        ) from None
    return memory_file.gather(memory_file.read(file, {}))


def read_memory(path: Path) -> States:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise TropismError(f"{path} is larger than a memory may be, 4 MB. Is it the right file?")
    return parse(content, path)


def encode(states: States) -> bytes:
    records: list[tuple[str, str | None, dict[str, Any]]] = []
    for name, state in states.items():
        records += [(name, behaviour, tally) for behaviour, tally in state["behaviours"].items()]
        records.append((name, None, {key: state[key] for key in state if key != "behaviours"}))
    memory_file.write(text := io.StringIO(), records, partial(json.dumps, ensure_ascii=False))
    return text.getvalue().encode()


def encode_for_a_board(states: States) -> bytes:
    return encode(_shortened(states))


def encode_version_1(states: States) -> bytes:
    """For a robot that runs 0.1.0, which also cannot read an emoji that is spelt as escapes."""
    states = _shortened(states)
    checksum = f"{memory_file.checksum(states):08x}"
    document = {"format": memory_file.FORMAT, "version": 1, "checksum": checksum, "states": states}
    return json.dumps(document, ensure_ascii=False).encode()


def _shortened(states: States) -> States:
    """With room for further boots, so that robots that are given one file go on having the same folds."""
    states = deepcopy(states)
    for state in states.values():
        for tally in state["behaviours"].values():
            if "origins" in tally:
                tally["origins"] = shorten(tally["origins"], BOARD_RUNS * 3 // 4)
    return states


def samples(state: dict[str, Any]) -> dict[str, Sample]:
    """Each behaviour's scored trials and their mean, as a robot will have them when it loads the state."""
    found = {}
    for name, tally in sorted(state["behaviours"].items()):
        owed = [trial if isinstance(trial, int) else trial[0] for trial in tally.get("owed", [])]
        trials = tally["trials"] + len(owed)
        found[name] = Sample(trials, (tally["total"] / 1000 + sum(owed)) / max(1, trials))
    return found


class MemoryFile:
    """A context manager: the user's file for a simulated robot's memory. One run at a time may have it."""

    content: bytes | None = None
    """What the robot is to find on its flash."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __enter__(self) -> Self:
        path, target = self.path, Path(os.path.realpath(self.path))
        check_output(path, overwrite=True)
        if is_stream(path):
            raise TropismError(f"{path} is not a file. Name one for the memory, such as learned.json.")
        lock = target.with_name(f".{target.name[:200]}.tropism-lock")
        with ExitStack() as exits:
            try:
                exits.enter_context(FileLock(lock, timeout=0, thread_local=False))
            except Timeout:
                raise TropismError(
                    f"Another run is using {path}. Wait for it, or name another file."
                ) from None
            exits.callback(_remove, lock)
            if path.exists() and path.stat().st_size:
                self.content = encode(read_memory(path))
            self._exits = exits.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def follow(self, event: Event, read_flash: Callable[[], Flash]) -> None:
        if isinstance(event, Hello | Saved):
            self.keep(read_flash())
        elif isinstance(event, Note) and event.text.startswith(SAVE_FAILED):
            raise TropismError(f"{self.path} is as it was last saved, because {event.text}.")

    def keep(self, flash: Flash) -> None:
        """Write the robot's memory, after any copy that it made of an older one."""
        files = {PurePath(path).name: content for path, content in flash.items()}
        if any(name.startswith(NAME + memory_file.UNREADABLE) for name in files):
            raise TropismError(f"The robot could not read its copy of {self.path}, which is left as it was.")
        if files.get(NAME, self.content) == self.content:
            return
        for name, content in files.items():
            if (
                name.startswith(NAME + memory_file.BEFORE)
                and not (copy := self.path.with_name(name)).exists()
            ):
                write_file(copy, content)
        write_file(self.path, encode(parse(files[NAME], "What the robot saved")))
        self.content = files[NAME]


def _remove(lock: Path) -> None:
    with suppress(OSError):  # Windows keeps a file that is open.
        lock.unlink()
