"""Several robots at once: a session and a history for each, and one stop for them all."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Self

from tropism.errors import TropismError
from tropism_host.events import AnyEvent
from tropism_host.link.client import RobotError
from tropism_host.link.connection import Transport
from tropism_host.link.session import Say, Session
from tropism_host.link.waiting import POLL_S
from tropism_host.runs.history import History
from tropism_host.runs.sharing import Pool, Sharer

KEPT_TRIALS = 400


class Seat:
    """One port, and whichever robot answers there. Hold `lock` while reading `history`."""

    def __init__(self, session: Session, keep: int | None) -> None:
        self.session = session
        self.name = session.port
        self.history = History(keep)
        self.lock = threading.RLock()
        self.heard_at = time.monotonic()
        self.sharer: Sharer | None = None
        self.listeners: list[Callable[[AnyEvent], None]] = []
        """They get each event after the history, under `lock`, and must neither wait nor send commands."""
        session.listeners.append(self._observe)

    def _observe(self, event: AnyEvent) -> None:
        with self.lock:
            self.history.add(event)
            self.heard_at = time.monotonic()
            for listener in list(self.listeners):
                listener(event)


class Classroom:
    """A context manager. Robots may come, go and reboot. On leaving, those started from here are stopped."""

    def __init__(
        self,
        ports: Sequence[str | Transport],
        baud: int = 115_200,
        *,
        keep: int | None = KEPT_TRIALS,
        share: bool = False,
        say: Say = lambda _: None,
    ) -> None:
        self.say = say
        self.seats = [Seat(Session(port, baud), keep) for port in ports]
        names = [seat.name for seat in self.seats]
        if twice := [name for name in names if names.count(name) > 1]:
            raise TropismError(f"{twice[0]} is given twice; name each robot's port once")
        self._stops = 0
        self._troubled: set[Seat] = set()
        self._sharing = threading.Lock()
        if share:
            pool = Pool(lambda text: self.say(text))
            for seat in self.seats:
                seat.sharer = pool.join(seat.name)
                seat.session.listeners.append(partial(self._share, seat.session, seat.sharer))

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def error(self) -> Exception | None:
        """What a listener has raised. It is then time to leave."""
        return next((seat.session.error for seat in self.seats if seat.session.error), None)

    def open(self) -> None:
        """Returns once each port has been tried. Raises RobotError if no robot answers at all."""
        sessions = [seat.session for seat in self.seats]
        for session in sessions:
            session.seek()
        try:
            while any(session.trouble and not session.attempts for session in sessions):
                time.sleep(POLL_S)
            if all(troubles := [session.trouble for session in sessions]):
                raise RobotError("\n".join(["no robot answers:", *map(str, troubles)]))
        except BaseException:
            self.close()
            raise

    def tell_of_links(self) -> None:
        """Call often. It says which robots have gone or come since the last call."""
        for seat in self.seats:
            if bool(trouble := seat.session.trouble) != (seat in self._troubled):
                self._troubled ^= {seat}
                self.say(f"{seat.name}: " + (f"waiting for the robot: {trouble}" if trouble else "connected"))

    def start_all(self) -> None:
        """Start those that are there. Like `stop_all`, it returns at once, and says what fails."""
        stops = self._stops

        def start_unless_stopped(session: Session) -> None:
            if self._stops == stops:
                session.start()
                if self._stops != stops:
                    session.stop()

        self._order_all("not started", start_unless_stopped)

    def stop_all(self) -> None:
        """No robot waits for another. One that is out of reach is stopped as soon as it answers."""
        self._stops += 1
        self._order_all("not stopped yet; it will be as soon as it answers", Session.stop)

    def finish_sharing(self, patience_s: float) -> None:
        """Wait for the last trials to reach the robots that are there, for as long as they keep coming."""

        def waiting() -> int:
            with self._sharing:
                return sum(
                    seat.sharer.waiting for seat in self.seats if seat.sharer and not seat.session.trouble
                )

        least, deadline = math.inf, 0.0
        while left := waiting():
            if left < least:
                least, deadline = left, time.monotonic() + patience_s
            if time.monotonic() > deadline:
                return
            time.sleep(POLL_S)

    def release(self) -> None:
        """Stop those that were started from here, and wait for that."""
        self._stops += 1
        with ThreadPoolExecutor(len(self.seats)) as pool:
            list(pool.map(Session.release, [seat.session for seat in self.seats]))

    def close(self) -> None:
        """Raises RobotError, naming each, if robots that should have stopped may be driving."""
        self._stops += 1

        def leave(seat: Seat) -> str | None:
            try:
                seat.session.close()
            except RobotError as error:
                return seat.history.hello and f"{seat.name}: {error}"
            return None

        with ThreadPoolExecutor(len(self.seats)) as pool:
            endings = [pool.submit(leave, seat) for seat in self.seats]
        problems = []
        for ending in endings:
            with suppress(Exception):  # a listener's, which is raised below
                problems.append(ending.result())
        if any(problems):
            raise RobotError("\n".join(filter(None, problems)))
        if error := self.error:
            raise error

    def _share(self, session: Session, sharer: Sharer, event: AnyEvent) -> None:
        with self._sharing:
            session.post(partial(sharer.hear, event))

    def _order_all(self, failure: str, order: Callable[[Session], None]) -> None:
        def attempt(seat: Seat) -> None:
            try:
                order(seat.session)
            except TropismError as error:
                self.say(f"{seat.name}: {failure}: {error}")

        for seat in self.seats:
            threading.Thread(target=attempt, args=[seat], daemon=True).start()
