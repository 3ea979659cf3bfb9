"""What the keys do. None of it makes the screen wait for the robot."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Protocol

from tropism.errors import TropismError
from tropism_host.events import AnyEvent, Hello, Lost, Trial
from tropism_host.link.session import Say
from tropism_host.link.starts import Startable, Starts
from tropism_host.runs.history import History
from tropism_host.runs.state_history import StateHistory

_REJOIN_S = 5.0


class Commands(Startable, Protocol):
    """A `Session`, or its like for a simulated robot."""

    @property
    def trouble(self) -> str | None: ...

    def force(self, state: str, behaviour: str | None) -> None: ...

    def freeze(self, frozen: bool = True) -> None: ...

    def reward(self, trial: Trial | str, reward: float, patience: float = 0) -> bool: ...


class Controls:
    """Commands go in the order of their keys, but a stop overtakes them all."""

    def __init__(self, session: Commands, history: History, say: Say) -> None:
        self.held: dict[str, bool] = {}
        """By state, whether its running trial is good. The robot takes no reward until it has ended."""
        self._session = session
        self._history = history
        self._say = say
        self._starts = Starts()
        self._worker = ThreadPoolExecutor(1, "tropism keys")

    def start(self) -> None:
        self._send("Not started", partial(self._starts.plan(), self._session))

    def stop(self) -> None:
        self._starts.call_off()
        failure = "Not stopped yet; it will be as soon as it answers"
        threading.Thread(target=self._attempt, args=[failure, self._session.stop], daemon=True).start()

    def judge(self, good: bool, only: str | None = None) -> None:
        """With `only`, the verdict is for that state's trial, or for none."""
        history = self._history
        if self._session.trouble:
            self._say(f"Not rewarded: {self._session.trouble}")
        elif state := self._judged_state(only):
            self.held[state.info.name] = good
        elif history.waiting and only in (None, history.waiting.state):
            self._reward(history.waiting, good)
        elif any(state.is_taught for state in history.present_states.values()):
            self._say("Not rewarded: no trial is running or waiting.")
        else:
            self._say("Not rewarded: this robot scores its own trials. Give a state reward=HOST to teach it.")

    def force(self, state: str, behaviour: str | None) -> None:
        self._send("Not forced", lambda: self._session.force(state, behaviour))

    def freeze(self, frozen: bool) -> None:
        self._send("Not frozen" if frozen else "Still frozen", lambda: self._session.freeze(frozen))

    def observe(self, event: AnyEvent) -> None:
        if isinstance(event, Trial) and event.state in self.held:
            good = self.held.pop(event.state)
            if event.waiting:
                self._reward(event, good)
            else:
                self._say(f"Not rewarded: trial {event.id} was {event.outcome}.")
        elif isinstance(event, Hello | Lost) and self.held:
            self.held.clear()
            self._say("Not rewarded: the end of the trial was not seen.")

    def close(self) -> None:
        """Call off commands that have not left, and wait for the one that has."""
        self._worker.shutdown(cancel_futures=True)

    def _judged_state(self, only: str | None) -> StateHistory | None:
        """The state whose running trial a verdict is for: the one in control, or else the last to begin."""
        states = self._history.present_states.items()
        taught = {name: state for name, state in states if state.is_taught and only in (None, name)}
        leader = taught.get(self._history.driver[0]) if self._history.driver else None
        # A trial that was running when the robot was joined has no Choice.
        if leader and (leader.playing or not leader.last_result):
            return leader
        begun = {state.playing.number: state for state in taught.values() if state.playing}
        return begun[max(begun)] if begun else None

    def _reward(self, trial: Trial, good: bool) -> None:
        reward = self._history.states[trial.state].info.rewards[good]

        def send() -> None:
            # The end of a trial that was missed is recovered while the link is still being made.
            self._session.reward(trial, reward, patience=_REJOIN_S)
            caveat = "; frozen, so it teaches nothing" if "frozen" in trial.how else ""
            self._say(f"{'Good' if good else 'Bad'}: {reward} for {trial.behaviour} ({trial.id}){caveat}")

        self._send("Not rewarded", send)

    def _send(self, failure: str, command: Callable[[], None]) -> None:
        self._worker.submit(self._attempt, failure, command)

    def _attempt(self, failure: str, command: Callable[[], None]) -> None:
        try:
            command()
        except TropismError as error:
            self._say(f"{failure}: {error}")
