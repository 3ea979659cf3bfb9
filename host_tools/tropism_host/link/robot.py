"""A robot on a serial port: commands that are sent until they are answered, and its trials."""

import numbers
import os
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Self

import serial

from tropism.errors import TropismError
from tropism.link import wire
from tropism_host.events import TRIAL_ID, AnyEvent, Hello, Print, Started, Stopped, Trial
from tropism_host.link.decoder import Decoder

_MAX_QUEUED = 10_000
_MAX_BACK_OFF = 0.2  # seconds; a noisy line needs many tries within the timeout
_MAX_NUMBER = 2**30 - 1
_MAX_ID_DIGITS = 9


class RobotError(TropismError):
    """The robot cannot be reached, or has stopped on a fault."""


class Refused(RobotError):
    """A command was not carried out. `code` says why: see docs/protocol.md."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def connect(
    port: str | os.PathLike[str] | None = None,
    *,
    baud: int = 115_200,
    timeout: float = 10.0,
    on_event: Callable[[AnyEvent], None] = lambda _: None,
    after: tuple[str, int] | None = None,
) -> "Robot":
    """Join the robot at `port`, a device or a pyserial URL, whether it is running or not.

    Without `port`, it takes the one known board that is plugged in. `timeout` is how many seconds the
    robot may stay silent. `on_event` gets every event, on a thread of its own, and must not send commands.
    `after` is the boot and last journal entry of a connection that broke: what came since is recovered.
    """
    if port is None:
        from tropism_host.link.ports import choose_port

        port = choose_port(None)
    address = os.fspath(port)
    try:
        line = serial.serial_for_url(address, baudrate=baud, timeout=0.002, write_timeout=1, exclusive=True)
    except (OSError, ValueError) as error:
        from tropism_host.link.ports import explain_port_error

        raise RobotError(explain_port_error(address, error)) from error
    return Robot(line, timeout, on_event, after)


class Robot:
    """Made by `connect`. Its methods may be called from any thread."""

    def __init__(
        self,
        line: serial.Serial,
        timeout: float,
        on_event: Callable[[AnyEvent], None],
        after: tuple[str, int] | None,
    ) -> None:
        self.port = str(line.port)
        self.running = False
        self._line = line
        self._timeout = timeout
        self._on_event = on_event
        self._changed = threading.Condition()
        self._writing = threading.Lock()
        self._decoder = Decoder(random.SystemRandom().randrange(1, 2**29), self._note_reply, after)
        self._hello: Hello | None = None
        self._queue: deque[Trial | Stopped | Hello] = deque(maxlen=_MAX_QUEUED)
        self._replies: dict[int, dict[str, Any] | None] = {}
        self._command_number = 0
        self._round_trip = 0.05
        self._started = False
        self._running_as_of = 0
        self._last_print = ""
        self._closing = False
        self._failure: Exception | None = None
        self._listener_error: Exception | None = None
        self._reader = threading.Thread(target=self._read, name="tropism link", daemon=True)
        self._reader.start()
        try:
            with self._changed:
                while self._hello is None:
                    self._wait(None)
            self._check_listener()
        except BaseException:
            self.close()
            raise

    @property
    def hello(self) -> Hello:
        """Who the robot is, and what it had learned when it was joined or last rebooted."""
        assert self._hello is not None
        return self._hello

    @property
    def failure(self) -> Exception | None:
        """Why the link is dead, if it is. Close it and connect again."""
        return self._failure

    def start(self) -> None:
        self._started |= not self.running  # before sending: an interrupted start may still arrive
        reply = self._command("start", self.hello.boot)
        with self._changed:
            self._set_running(True, reply["number"])

    def stop(self) -> None:
        reply = self._command("stop", self.hello.boot)
        with self._changed:
            self._started = False
            self._set_running(False, reply["number"])

    def reward(self, trial: Trial | str, reward: float) -> bool:
        """Returns once the robot has the reward: True, or False if it had been given the same before.

        `trial` is a trial or its id, and `reward` a whole number within the state's range.
        """
        name = str(getattr(trial, "id", trial))
        if not (found := TRIAL_ID.fullmatch(name.strip().lower())) or len(found[2]) > _MAX_ID_DIGITS:
            raise Refused("unknown", f"{name!r} is not a trial id, which looks like {self.hello.boot}-17")
        if not isinstance(reward, numbers.Real) or reward != reward or abs(reward) > _MAX_NUMBER:
            raise Refused("range", f"the reward for trial {name} must be a number in range, not {reward!r}")
        if reward % 1:
            raise Refused("range", f"the reward {reward} is not whole; scale it to the state's rewards")
        try:
            return not self._command("reward", found[1], int(found[2]), int(reward))["repeated"]
        except Refused as refused:
            raise Refused(refused.code, f"reward for trial {name} refused: {refused}") from None

    def force(self, state: str, behaviour: str | None) -> None:
        """Make `state` run `behaviour` from its next trial on. None gives the choice back."""
        for index, info in enumerate(self.hello.states):
            names = [None, *(known.name for known in info.behaviours)]
            if info.name == state and behaviour in names:
                self._command("force", self.hello.boot, index, names.index(behaviour) - 1)
                return
        raise Refused("unknown", f"the robot has no state {state!r} with a behaviour {behaviour!r}")

    def freeze(self, frozen: bool = True) -> None:
        """From their next trials on, make all states play their best behaviour and learn nothing."""
        self._command("freeze", self.hello.boot, int(frozen))

    def trials(self) -> Iterator[Trial]:
        """Each trial that has run its span since the robot was joined. Ends when the robot is stopped.

        Raises RobotError if it stops on a fault, reboots or goes silent.
        """
        while True:
            with self._changed:
                self._check_listener()
                while not self._queue:
                    self._wait(None)
                    self._check_listener()
                event = self._queue.popleft()
                restarted = self.running
            if isinstance(event, Trial):
                yield event
            elif isinstance(event, Hello):
                cause = f" ({event.fault.reason}: {event.fault.detail})" if event.fault else ""
                raise RobotError(f"the robot has rebooted{cause}")
            elif event.detail is not None:
                raise RobotError(f"the robot has stopped ({event.reason}): {event.detail}")
            elif not restarted:
                return

    def close(self) -> None:
        """Let go of the port. A robot that was started from here is stopped first."""
        try:
            if self._started and not self._closing:
                self.stop()
        except Exception as failure:
            raise RobotError(f"the robot could not be stopped, and may still be driving: {failure}") from None
        finally:
            self._closing = True
            self._reader.join()
            self._line.close()
        self._check_listener()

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

    def _check_listener(self) -> None:
        """What `on_event` raised goes to the caller's thread, so that the link lives on for a stop."""
        if self._listener_error:
            raise self._listener_error

    def _set_running(self, running: bool, number: int) -> None:
        """Replies overtake journal entries, so only the word with the highest number counts."""
        if number >= self._running_as_of:
            self.running, self._running_as_of = running, number

    def _command(self, kind: str, boot: str, *arguments: int) -> dict[str, Any]:
        if kind != "stop":
            self._check_listener()
        with self._changed:
            number = self._command_number = max(self._command_number, self._decoder.newest_command) + 1
            self._replies[number] = None
        began, patience = time.monotonic(), self._patience()
        try:
            while (reply := self._replies[number]) is None:
                if time.monotonic() - began > self._timeout:
                    raise RobotError(
                        f"the robot on {self.port} did not answer `{kind}`; check the line to it"
                    )
                self._send(boot, kind, number, *arguments)
                deadline = time.monotonic() + patience
                with self._changed:
                    while self._replies[number] is None and (left := deadline - time.monotonic()) > 0:
                        self._wait(left)
                patience = max(patience, min(1.5 * patience, _MAX_BACK_OFF))
        finally:
            with self._changed:
                del self._replies[number]
        # Quick to fall and slow to rise: a slow answer is more often a lost line than a slow one.
        self._round_trip = min(time.monotonic() - began, 1.25 * self._round_trip)
        if "code" in reply:
            raise Refused(reply["code"], reply["reason"])
        return reply

    def _patience(self) -> float:
        return min(max(3 * self._round_trip, 0.01), 0.5)

    def _wait(self, seconds: float | None) -> None:
        if self._failure or self._closing:
            raise self._failure or RobotError("the connection is closed")
        self._changed.wait(0.5 if seconds is None else seconds)  # Windows ignores Ctrl-C in an endless wait

    def _send(self, boot: str, *message: object) -> None:
        try:
            with self._writing:
                # The newline ends whatever noise went before.
                self._line.write(b"\n" + wire.encode(boot, message))
        except serial.SerialTimeoutException:
            pass  # as good as a lost line: it is sent again
        except OSError as error:
            raise self._unplugged(error) from error

    def _unplugged(self, error: OSError) -> RobotError:
        return RobotError(f"lost the robot on {self.port} ({error}); is it still plugged in?")

    def _note_reply(self, reply: dict[str, Any]) -> None:
        if self._replies.get(reply["command"], reply) is None:
            self._replies[reply["command"]] = reply

    def _read(self) -> None:
        try:
            self._pump()
        except Exception as error:
            with self._changed:
                self._failure = error
                self._changed.notify_all()

    def _pump(self) -> None:
        heard_at, asked_at = time.monotonic(), 0.0
        asked = None
        while not self._closing:
            try:
                data = self._line.read(65536)
            except OSError as error:
                raise self._unplugged(error) from error
            now, frames = time.monotonic(), self._decoder.signs_of_life
            if data:
                with self._changed:
                    found = self._decoder.feed(data, time.time())
                self._tell_listener(found)
                with self._changed:
                    for event in found:
                        self._note_event(event)
                    self._changed.notify_all()
            if self._decoder.signs_of_life > frames and self._decoder.hello:
                heard_at = now
            elif now - heard_at > self._timeout:
                raise RobotError(self._silence())
            wanted = self._decoder.wanted()
            if wanted != asked:
                # A description that is arriving needs no prompting until it stalls.
                progressing = wanted and asked and wanted[:2] == asked[:2] and wanted[0] == "describe"
                asked, asked_at = wanted, now if progressing else 0.0
                heard_at = now if progressing else heard_at
            if wanted and now - asked_at > self._patience():
                asked_at = now
                self._send("-", *wanted)

    def _tell_listener(self, found: list[AnyEvent]) -> None:
        try:
            for event in [] if self._listener_error else found:
                self._on_event(event)
        except Exception as error:
            self._listener_error = error

    def _silence(self) -> str:
        said = f"; the last it printed was {self._last_print!r}" if self._last_print else ""
        if self._hello:
            return f"the robot on {self.port} has gone silent{said}"
        return f"no Tropism robot answers on {self.port}; reset the board, or run `tropism flash`{said}"

    def _note_event(self, event: AnyEvent) -> None:
        match event:
            case Hello():
                if self._hello and event.boot != self._hello.boot:
                    self._queue.append(event)
                    self._started, self._running_as_of = False, 0
                self._hello = event
                self._set_running(event.running, event.number)
            case Started():
                self._set_running(True, event.number)
            case Stopped():
                self._set_running(False, event.number)
                self._queue.append(event)
            case Trial() if event.outcome != "abandoned":
                self._queue.append(event)
            case Print():
                self._last_print = event.text[:200]
