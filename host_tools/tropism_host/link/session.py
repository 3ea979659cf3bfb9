"""A long stay with one robot: it outlives unplugging, and ends with a robot that it started at rest."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from tropism.errors import TropismError
from tropism_host.events import AnyEvent, Entry, Hello, Lost, Sense
from tropism_host.link.ports import serial_boards
from tropism_host.link.robot import Robot, RobotError, connect
from tropism_host.link.waiting import POLL_S, wait_until

Say = Callable[[str], None]
"""Tells the user something. It may be called from any thread, and never waits."""

_RETRY_S = 0.5
_LAST_CHANCE_S = 3.0


class Session:
    """`listeners` get every event, one at a time, and must neither wait nor send commands."""

    def __init__(self, port: str, baud: int) -> None:
        self.port = port
        self.listeners: list[Callable[[AnyEvent], None]] = []
        self.trouble: str | None = "not connected"
        """Why there is no link at the moment."""
        self.error: Exception | None = None
        """What a listener raised, such as a recorder on a full disk. The link lives on, to stop the robot."""
        self._baud = baud
        self._robot: Robot | None = None
        self._dispatching = threading.Lock()
        self._serial_number: str | None = None
        self._boot = ""
        self._entry = self._reports = self._starts = 0
        self._started_boot: str | None = None
        self._stop_owed = self.closed = False

    @property
    def robot(self) -> Robot:
        if (robot := self._robot) is None:
            raise RobotError(self.trouble)
        return robot

    def open(self) -> None:
        """Raises RobotError if there is no robot now. From then on, a lost one is sought again."""
        self._connect()
        self._serial_number = next(
            (it.serial_number for it in serial_boards() if it.address == self.port), None
        )
        for duty in (self._keep_connected, self._insist_on_stop):
            threading.Thread(target=duty, name="tropism session", daemon=True).start()

    def start(self) -> None:
        if not wait_until(lambda: not self._stop_owed, _LAST_CHANCE_S):
            raise RobotError("the robot has yet to answer the last stop")
        robot = self.robot
        if not robot.running:
            self._starts += 1
            self._started_boot = robot.hello.boot  # first: a start without an answer may still arrive
            robot.start()

    def stop(self) -> None:
        """Raises RobotError if the robot is out of reach. It is then stopped as soon as it is back."""
        self._stop_owed, starts = True, self._starts
        self.robot.stop()
        if starts == self._starts:  # or else this was a second stop, and a start has passed it
            self._started_boot = None
        self._stop_owed = False

    def reward(self, trial: str, reward: int) -> bool:
        """As `Robot.reward`, but it waits for a robot that is out of reach."""
        while not self.closed:
            if robot := self._robot:
                try:
                    return robot.reward(trial, reward)
                except RobotError:
                    if not robot.failure:
                        raise
            time.sleep(POLL_S)
        raise RobotError(f"the reward for trial {trial} was not delivered: {self.trouble}")

    def release(self) -> None:
        """Stop the robot if it was started from here, and has not rebooted since."""
        if self._started_boot == self._boot:
            with suppress(TropismError):
                self.stop()

    def close(self) -> None:
        self.release()
        wait_until(lambda: not self._stop_owed, _LAST_CHANCE_S)
        # Sensor reports yield to the journal, so with the next one a recording has the last entries.
        reports = self._reports
        wait_until(lambda: self._robot is None or self._reports > reports, _LAST_CHANCE_S)
        with self._dispatching:
            self.closed = True
        self._hang_up("the connection is closed")
        if self._stop_owed:
            raise RobotError(
                f"the robot on {self.port} is out of reach, and may still be driving; press its button"
            )
        if self.error:
            raise self.error

    def _connect(self) -> None:
        if self._serial_number:
            # A board may come back under another name, and another board may take the old one.
            ports = [it.address for it in serial_boards() if it.serial_number == self._serial_number]
            if not ports:
                raise RobotError(f"the board that was on {self.port} is unplugged")
            self.port = ports[0]
        self._robot = connect(
            self.port, baud=self._baud, on_event=self._dispatch, after=(self._boot, self._entry)
        )
        self.trouble = None

    def _hang_up(self, why: str) -> None:
        self.trouble = why
        robot, self._robot = self._robot, None
        if robot:
            with suppress(Exception):  # a dead link raises whatever killed it
                robot.close()

    def _insist_on_stop(self) -> None:
        while not self.closed:
            if self._stop_owed:
                with suppress(TropismError):
                    self.stop()
            time.sleep(_RETRY_S / 5)

    def _keep_connected(self) -> None:
        while not self.closed:
            try:
                if self._robot is None:
                    self._connect()
                for _ in self.robot.trials():
                    pass  # they would pile up unread, and this is where a dead link shows
            except Exception as error:
                robot = self._robot
                if robot is None or robot.failure:
                    self._hang_up(str(error) if isinstance(error, TropismError) else repr(error))
                    time.sleep(_RETRY_S)
        self._hang_up("the connection is closed")

    def _dispatch(self, event: AnyEvent) -> None:
        match event:
            case Hello():
                self._boot, self._entry = event.boot, event.number
            case Entry():
                self._entry = event.number
            case Lost():
                self._entry = event.last
            case Sense():
                self._reports += 1
        with self._dispatching:
            for listener in [] if self.closed else list(self.listeners):
                try:
                    listener(event)
                except Exception as error:
                    self.listeners.remove(listener)
                    self.error = error
