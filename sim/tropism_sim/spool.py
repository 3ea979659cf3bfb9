"""The events of a run that may have no end, kept on disk so that memory stays level."""

import pickle
import weakref
import zlib
from contextlib import suppress
from tempfile import TemporaryFile

from tropism_host.events import AnyEvent
from tropism_host.runs.history import History

BATCH = 2000


class Spool:
    """Its file has no name, so nothing else reads or writes it, and nothing is left behind."""

    def __init__(self) -> None:
        self._file = TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._sizes: list[int] = []
        self._latest: list[AnyEvent] = []

    def add(self, event: AnyEvent) -> None:
        self._latest.append(event)
        if len(self._latest) == BATCH:  # Once the disk is full, the rest stay in memory.
            packed = zlib.compress(pickle.dumps(self._latest), level=1)
            with suppress(OSError):
                if self._file.write(packed) == len(packed):
                    self._sizes.append(len(packed))
                    self._latest = []

    def history(self) -> History:
        history = History()
        self._file.seek(0)
        for size in self._sizes:
            for event in pickle.loads(zlib.decompress(self._file.read(size))):
                history.add(event)
        for event in self._latest:
            history.add(event)
        return history
