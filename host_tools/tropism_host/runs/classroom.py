"""Several robots at once: a session and a history for each, and one stop for them all."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self

from tropism.errors import TropismError
from tropism_host.events import AnyEvent
from tropism_host.link.client import RobotError
from tropism_host.link.connection import Transport
from tropism_host.link.session import Say, Session
from tropism_host.link.starts import Starts
from tropism_host.link.waiting import POLL_S, as_soon_as, catch_signals, wait_until
from tropism_host.runs.history import History
from tropism_host.runs.recording import Recorder
from tropism_host.runs.sharing import Pool, Sharer

KEPT_TRIALS = 400
_LAST_TRIALS_S = 20.0
_STALLED_S = 3.0
_LAST_ENTRIES_S = 0.3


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
        self._starts = Starts()
        self._troubled: set[Seat] = set()
        self._sharing = threading.Lock()
        self._unsaid: deque[str] = deque()  # so that a stalled terminal holds up no port
        if share:
            pool = Pool(self._unsaid.append)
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

    @contextmanager
    def attend(self, start: bool, record: Path | None, overwrite: bool) -> Iterator[Callable[[], bool]]:
        """A command's whole stay. Gives a test for whether it is time to leave.

        Each robot is recorded in a file of its own: run-1.mcap, run-2.mcap and so on for run.mcap.
        """
        with ExitStack() as stack:
            if record:
                for number, seat in enumerate(self.seats, 1):
                    path = record.with_name(f"{record.stem}-{number}{record.suffix}")
                    seat.session.listeners.append(stack.enter_context(Recorder(path, overwrite)).add)
                    self._unsaid.append(f"{seat.name}: recording to {path}")
            self.open()
            signalled = stack.enter_context(catch_signals())
            stack.callback(self.close)

            def time_to_leave() -> bool:
                return signalled() or self.error is not None

            as_soon_as(lambda: time_to_leave() or self.seats[0].session.closed, self.release)
            if start:
                self.start_all()
            yield time_to_leave
            self.release()
            self.finish_sharing()
            self.tell_of_links()

    def tell_of_links(self) -> None:
        """Call often. It says which robots have gone or come since the last call, and how sharing goes."""
        while self._unsaid:
            self.say(self._unsaid.popleft())
        for seat in self.seats:
            if bool(trouble := seat.session.trouble) != (seat in self._troubled):
                self._troubled ^= {seat}
                self.say(f"{seat.name}: " + (f"waiting for the robot: {trouble}" if trouble else "connected"))

    def start_all(self) -> None:
        """Start those that are there. Like `stop_all`, it returns at once, and says what fails."""
        self._order_all("not started", self._starts.plan())

    def stop_all(self) -> None:
        """No robot waits for another. One that is out of reach is stopped as soon as it answers."""
        self._starts.call_off()
        self._order_all("not stopped yet; it will be as soon as it answers", Session.stop)

    def finish_sharing(self) -> None:
        """Let the last trials reach the robots that are there, for as long as that gains ground."""

        def waiting() -> int:
            with self._sharing:
                return sum(it.sharer.waiting for it in self.seats if it.sharer and not it.session.trouble)

        if self.seats[0].sharer:
            time.sleep(_LAST_ENTRIES_S)  # The answer to a stop overtakes the trials before it.
            deadline = time.monotonic() + _LAST_TRIALS_S
            while (left := waiting()) and time.monotonic() < deadline:
                if not wait_until(lambda: waiting() < left, _STALLED_S):
                    return

    def release(self) -> None:
        """Stop those that were started from here, and wait for that."""
        self._starts.call_off()
        threads = [threading.Thread(target=seat.session.release, daemon=True) for seat in self.seats]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def close(self) -> None:
        """Raises RobotError, naming each, if robots that should have stopped may be driving."""
        self._starts.call_off()

        def leave(seat: Seat) -> str | None:
            try:
                seat.session.close()
            except RobotError as error:
                return f"{seat.name}: {error}" if seat.history.hello else None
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
