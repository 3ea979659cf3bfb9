"""A robot as a user's script sees it."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from typing import Self

from tropism_host.events import AnyEvent, Hello, Stopped, Trial
from tropism_host.link.client import Command, RobotError
from tropism_host.link.connection import Connection, Transport, transport_for

_MAX_QUEUED = 10_000


def connect(
    port: str | os.PathLike[str] | None = None,
    *,
    baud: int = 115_200,
    timeout: float = 10.0,
    on_event: Callable[[AnyEvent], None] = lambda _: None,
    after: tuple[str, int] | None = None,
    teach: bool = True,
) -> "Robot":
    """Join the robot at `port`, a device, a pyserial URL or ble://NAME, whether it is running or not.

    Without `port`, it takes the one known board that is plugged in. `timeout` is how many seconds the
    robot may stay silent. `on_event` gets every event, on a thread of its own, and must not send commands.
    `after` is the boot and last journal entry of a connection that broke: what came since is recovered.
    A script that only watches gives `teach=False`, so that its silence is not taken for `missing=`.
    """
    robot = Robot(transport_for(None if port is None else os.fspath(port), baud), timeout, after)
    robot.teaching = teach
    robot.listeners.insert(0, on_event)
    robot.open()
    if robot.error:
        robot.close()
    return robot


class Robot(Connection):
    """Made by `connect`. It waits out a radio's dropouts. Once it is `lost`, close it and connect again."""

    def __init__(self, transport: Transport, timeout: float, after: tuple[str, int] | None) -> None:
        super().__init__(transport, timeout, after)
        self._queue: deque[Trial | Stopped | Hello] = deque(maxlen=_MAX_QUEUED)
        self._boot: str | None = None
        self.rejoins = self._dropout_s > 0
        self.listeners.append(self._enqueue)

    def trials(self) -> Iterator[Trial]:
        """Each trial that has run its span since the robot was joined. Ends when the robot is stopped.

        Raises RobotError if it stops on a fault, reboots or goes silent.
        """
        while True:
            with self._changed:
                # In short waits, since Windows ignores Ctrl-C in an endless one.
                while not (self._queue or self.error or self.lost):
                    self._changed.wait(0.1)
                if problem := self.error or (None if self._queue else self.lost):
                    raise problem
                event, restarted = self._queue.popleft(), self.running
            if isinstance(event, Trial):
                yield event
            elif isinstance(event, Hello):
                cause = f" ({event.fault.reason}: {event.fault.detail})" if event.fault else ""
                raise RobotError(f"the robot has rebooted{cause}")
            elif event.detail is not None:
                raise RobotError(f"the robot has stopped ({event.reason}): {event.detail}")
            elif not restarted:
                return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self.close()
        except Exception as failure:
            if error is None:
                raise
            if failure is not error:
                error.add_note(str(failure))

    def _obstacle(self) -> Exception | None:
        return self.lost

    def _order(self, make: Callable[[], Command], patience: float = 0) -> Command:
        if self.error:
            raise self.error
        return super()._order(make, patience)

    def _enqueue(self, event: AnyEvent) -> None:
        if isinstance(event, Hello):
            if self._boot not in (None, event.boot):
                self._queue.append(event)
            self._boot = event.boot
        elif isinstance(event, Stopped) or (isinstance(event, Trial) and event.outcome != "abandoned"):
            self._queue.append(event)
