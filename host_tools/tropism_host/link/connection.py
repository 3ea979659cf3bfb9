"""A client joined to a transport by one thread, which alone opens, reads and closes the port."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from tropism.errors import TropismError
from tropism_host.events import AnyEvent, Hello, Print, Trial
from tropism_host.link.client import Client, Command, Refused, RobotError, random_request
from tropism_host.link.ports import bluetooth_name, choose_port
from tropism_host.link.serial_port import SerialPort

_POLL_S = 0.01
_REOPEN_S = 0.5
_STOP_PATIENCE_S = 0.5
DROPOUT_S = 30.0


class Transport(Protocol):
    """Any of these may raise OSError or TropismError. It may be opened again after `close`."""

    address: str

    def open(self) -> None: ...

    def read(self) -> bytes:
        """What has arrived, after 20 ms at most."""

    def write(self, data: bytes) -> None:
        """It may drop what does not fit."""

    def close(self) -> None: ...


def transport_for(address: str | None, baud: int) -> Transport:
    """Without an address, the one known board that is plugged in."""
    if name := bluetooth_name(address):
        from tropism_host.link.bluetooth_port import BluetoothPort  # bleak is slow to import

        return BluetoothPort(name)
    return SerialPort(choose_port(address), baud)


class Connection:
    """What `Robot` and `Session` share. Commands wait for their answer, and may come from any thread."""

    rejoins = False
    """Whether a robot that was lost is sought again."""

    def __init__(self, transport: Transport, timeout: float, after: tuple[str, int] | None = None) -> None:
        self.listeners: list[Callable[[AnyEvent], None]] = []
        """They get every event, on the port's thread, and must neither wait nor send commands."""
        self.error: Exception | None = None
        """What a listener raised, such as a recorder on a full disk. The link lives on, for a stop."""
        self.failure: Exception | None = RobotError("not connected")
        """Why there is no link at the moment."""
        self.teaching = False
        """Whether a trial that gets no reward from here scores its state's `missing=`. A reward sets it."""
        self.closed = False
        self._client = Client(random_request(), after=after)
        self._transport = transport
        self._timeout = timeout
        self._changed = threading.Condition()
        self._writing = threading.Lock()
        self._is_open = self._is_opening = self._has_joined = self._seeks = False
        self._dropout_s = DROPOUT_S if bluetooth_name(transport.address) else 0
        self._linked_at = -math.inf
        self.attempts = 0
        """How often the port could not be opened, or the robot was lost."""
        self._started_boot: str | None = None
        self._last_stop: Command | None = None
        self._thread = threading.Thread(target=self._own_port, name="tropism link", daemon=True)

    @property
    def port(self) -> str:
        return self._transport.address

    @property
    def running(self) -> bool:
        return self._client.running

    @property
    def lost(self) -> Exception | None:
        """The `failure`, unless it is a dropout of the radio that may still pass."""
        may_pass = not self.closed and time.monotonic() - self._linked_at < self._dropout_s
        return None if may_pass else self.failure

    @property
    def hello(self) -> Hello:
        """Who the robot is, and what it had learned when it was joined or last rebooted."""
        return self._client.known()

    def open(self) -> None:
        """Returns once the robot has said who it is."""
        self._thread.start()
        try:
            with self._changed:
                while not self._has_joined:
                    if not self._thread.is_alive() and self.failure:
                        raise self.failure
                    self._changed.wait(_POLL_S)
        except BaseException:
            self._hang_up()
            raise

    def seek(self) -> None:
        """Like `open`, but it returns at once, and goes on looking for a robot that is not there yet."""
        self._seeks = True
        self._thread.start()

    def post(self, order: Callable[[Client], object]) -> None:
        """Let `order` give the client commands, without waiting for them. A listener may call this."""
        with self._changed:
            order(self._client)

    def start(self) -> None:
        with self._changed:
            command = self._order(self._client.start)
            if not self.running or self._stop_owed():
                self._started_boot = self.hello.boot  # first: a start without an answer may still arrive
        self._await(command)

    def stop(self) -> None:
        """Raises RobotError if the robot is out of reach. The stop is still sent, until `close`."""
        self._await(self._queue_stop(), _STOP_PATIENCE_S)

    def reward(self, trial: Trial | str, reward: float, patience: float = 0) -> bool:
        """Returns once the robot has the reward: True, or False if it had been given the same before.

        `trial` is a trial or its id, and `reward` a whole number within the state's range. A link that
        rejoins may be down for `patience` seconds meanwhile.
        """
        command = self._order(lambda: self._client.reward(trial, reward), patience)
        self.teaching = True
        try:
            return not self._await(command, patience).repeated
        except Refused as refused:
            name = getattr(trial, "id", trial)
            raise Refused(refused.code, f"reward for trial {name} refused: {refused}") from None

    def force(self, state: str, behaviour: str | None) -> None:
        """Make `state` run `behaviour` from its next trial on. None gives the choice back."""
        self._await(self._order(lambda: self._client.force(state, behaviour)))

    def freeze(self, frozen: bool = True) -> None:
        """From their next trials on, make all states play their best behaviour and learn nothing."""
        self._await(self._order(lambda: self._client.freeze(frozen)))

    def release(self, patience: float = _STOP_PATIENCE_S) -> None:
        """Stop the robot if it was started from here, and has not rebooted since."""
        with self._changed:
            if self._started_boot and self._started_boot == self.hello.boot:
                self._queue_stop()
        if self._last_stop:
            with suppress(Exception):  # `close` tells of a stop that is still owed
                self._await(self._last_stop, patience)

    def close(self) -> None:
        """Let go of the port. A robot that was started from here is stopped first."""
        if not self.closed:
            try:
                self._leave()
                cause = self.failure or "it does not answer"
            finally:
                self._hang_up()
            if self._stop_owed():
                raise RobotError(
                    f"the robot could not be stopped, and may still be driving; press its button ({cause})"
                )
        if self.error:
            raise self.error

    def _leave(self) -> None:
        self.release()

    def _hang_up(self) -> None:
        self.closed = True
        if self._thread.is_alive():
            with self._changed:
                self._changed.notify_all()
            self._thread.join(_REOPEN_S)
            if not self._is_opening:  # a search for a radio takes long, and closes what it finds
                self._thread.join()

    def _obstacle(self) -> Exception | None:
        """What a command fails with at the moment, unless it was given patience."""
        return self.failure

    def _stop_owed(self) -> bool:
        return self._last_stop is not None and not self._last_stop.done

    def _queue_stop(self) -> Command:
        with self._changed:
            self._started_boot, self._last_stop = None, self._client.stop()
            return self._last_stop

    def _order(self, make: Callable[[], Command], patience: float = 0) -> Command:
        with self._changed:
            if (failure := self._obstacle()) and not (patience and self.rejoins):
                raise failure
            return make()

    def _await(self, command: Command, patience: float = 0) -> Command:
        linked_at = asked_at = time.monotonic()
        try:
            while not command.done:
                self._send()  # from here too, so that no listener can hold up a stop
                now = time.monotonic()
                if failure := self.failure:
                    asked_at = now
                    if (now - linked_at >= patience and self._obstacle()) or self.closed:
                        raise failure
                elif (linked_at := now) - asked_at > self._timeout + _REOPEN_S:  # a silence shows first
                    raise RobotError(
                        f"the robot on {self.port} did not answer `{command.kind}`; check the line"
                    )
                with self._changed:
                    self._changed.wait_for(lambda: command.done, _POLL_S)
        finally:
            if not command.done and command.kind != "stop":
                with self._changed:
                    self._client.cancel(command)
        if command.refusal:
            raise command.refusal
        return command

    def _send(self) -> None:
        with self._writing:
            with self._changed:
                self._client.teaching = self.teaching
                data = self._client.to_send(time.monotonic()) if self._is_open else b""
            if data:
                with suppress(OSError):  # the next read fails too
                    self._transport.write(data)

    def _own_port(self) -> None:
        while not self.closed:
            try:
                self._is_opening = True
                self._transport.open()
                self._is_open, self._is_opening = True, False
                self._pump()
            except OSError as error:
                self.failure = RobotError(f"lost the robot on {self.port} ({error}); is it still plugged in?")
            except Exception as error:
                self.failure = error
            with self._changed:
                self.attempts += 1
                # The port stays open, since a robot that is no longer heard may still hear a stop.
                self._changed.wait_for(lambda: self.closed or self.rejoins or not self._has_joined)
            with self._writing, suppress(OSError, TropismError):
                if self._is_open:
                    self._is_open = False
                    self._transport.close()
            if not (self.rejoins and (self._has_joined or self._seeks)):
                return
            with self._changed:
                self._client.rejoin()
                self._changed.wait_for(lambda: self.closed, _REOPEN_S)

    def _pump(self) -> None:
        client, said = self._client, ""
        heard, heard_at = client.heard, time.monotonic()
        while not self.closed:
            self._send()
            if data := self._transport.read():
                with self._changed:
                    found = client.receive(data, time.time())
                for event in found:
                    self._dispatch(event)
                    if isinstance(event, Print):
                        said = f"; the last it printed was {event.text[:200]!r}"
                with self._changed:
                    if self.failure and client.caught_up:
                        self.failure, self._has_joined = None, True
                    if not self.failure:
                        self._linked_at = time.monotonic()
                    self._changed.notify_all()
            if client.heard != heard:
                heard, heard_at = client.heard, time.monotonic()
            elif time.monotonic() - heard_at > self._timeout:
                if self._has_joined:
                    raise RobotError(f"the robot on {self.port} has gone silent{said}")
                cure = "reset the board, or run `tropism flash`"
                raise RobotError(f"no Tropism robot answers on {self.port}; {cure}{said}")
        raise RobotError("the connection is closed")

    def _dispatch(self, event: AnyEvent) -> None:
        for listener in list(self.listeners):
            try:
                listener(event)
            except Exception as error:
                self.listeners.remove(listener)
                self.error = error
