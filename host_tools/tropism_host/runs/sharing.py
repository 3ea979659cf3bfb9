"""Passes each robot's scored trials to the others, with no port, thread or clock of its own.

    pool = Pool(say)
    sharer = pool.join("left")        # one for each robot
    sharer.hear(event, client)        # with each of that robot's events, and its client

Calls must not overlap.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from tropism.link.server import MAX_COMMAND
from tropism_host import events
from tropism_host.events import AnyEvent, BehaviourInfo, Hello, Score, StateInfo, Trial
from tropism_host.link.client import Client, Command
from tropism_host.runs.likeness import Comparison, worth_a_try
from tropism_host.runs.matching import why_not

MAX_KEPT = 20_000
_MAX_BURST = 8  # as many as a robot holds
_BEAT_MS = 200  # between its sensor reports, unless its line has more urgent things to carry
_TRY_EVERY = 4  # trials
_FRAME_BYTES = 52  # of a `share`, but for the trial's own fields


class Key(NamedTuple):
    """Names a trial for good: the `count`th of a behaviour in the boot `origin`."""

    state: str
    behaviour: str
    origin: int
    count: int  # type: ignore[assignment]


@dataclass(frozen=True, slots=True)
class Played:
    key: Key
    giver: "Sharer"
    state: StateInfo
    behaviour: BehaviourInfo
    fine: int
    total: int
    """Of the giver's trials of this behaviour so far, in thousandths like `fine`."""
    readings: tuple[int, ...]
    while_apart: bool


class Pool:
    """The latest trials of all robots, which one that comes late or reboots is given too."""

    def __init__(self, say: Callable[[str], None] = lambda _: None, keep: int = MAX_KEPT) -> None:
        self.sharers: list[Sharer] = []
        self.trials: dict[Key, Played] = {}
        self._say = say
        self._keep = keep
        self._order: deque[Key] = deque()
        self._said: set[str] = set()
        self._comparisons: dict[tuple[Hashable, ...], Comparison] = defaultdict(Comparison)

    def join(self, name: str) -> "Sharer":
        self.sharers.append(sharer := Sharer(self, name))
        return sharer

    def say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._say(text)

    def add(self, trial: Played) -> None:
        if trial.key in self.trials:  # one robot on two ports
            return
        self.trials[trial.key] = trial
        self._order.append(trial.key)
        oldest = self.trials.pop(self._order.popleft()) if len(self._order) > self._keep else None
        self._compare(trial)
        for sharer in self.sharers:
            sharer.offer(trial)
            if oldest:
                sharer.let_go(oldest.key)

    def readmit(self, sharer: "Sharer", state: str) -> None:
        """From here on it is judged by its new trials."""
        del sharer.apart[state]
        for key, comparison in self._comparisons.items():
            if key[0] == state:
                comparison.forget(sharer)
        self._review()

    def worth_a_try(self, sharer: "Sharer", state: StateInfo) -> str | None:
        """A robot is compared only in what it plays, and it seldom plays what the class has given up."""
        apart = [it for it in self.sharers if state.name in it.apart]
        rewards = {it.name: self._comparison(state, it).rewards(sharer, apart) for it in state.behaviours}
        return worth_a_try(rewards)

    def _comparison(self, state: StateInfo, behaviour: BehaviourInfo) -> Comparison:
        meaning = state.reward_code, state.rewards, state.trial_ms, state.clue_code, *state.clues
        return self._comparisons[state.name, behaviour.name, behaviour.code, meaning]

    def _compare(self, trial: Played) -> None:
        state, giver, name = trial.state, trial.giver, trial.state.name
        comparison = self._comparison(state, trial.behaviour)
        together = [
            it for it in self.sharers if name in it.states and name not in it.apart and it is not giver
        ]
        apart = [it for it in self.sharers if name in it.apart] if together else []
        low, high = state.rewards
        comparison.add(giver, (trial.fine / 1000 - low) / (high - low), trial.readings, apart)
        if name not in giver.apart:
            if not (together and comparison.differs(giver, apart)):
                return
            # Of two robots that differ, neither is the odd one.
            for sharer in [giver, *together] if len(together) == 1 else [giver]:
                sharer.apart[name] = trial.behaviour.name
                self._say(
                    f"{sharer.name} learns {name} alone: what {trial.behaviour.name} earns there clearly "
                    "differs from the rest. Check its wheels, battery and floor."
                )
            self._review()
        elif giver.apart[name] == trial.behaviour.name and comparison.agrees(giver, apart):
            self.readmit(giver, name)
            self._say(f"{giver.name} is like the rest again, and shares {name}.")

    def _review(self) -> None:
        for sharer in self.sharers:
            sharer.review()


class Sharer:
    """One robot's part in a pool, through its reboots."""

    def __init__(self, pool: Pool, name: str) -> None:
        self.name = name
        self.given = self.received = self.missed = 0
        """Its own trials that the pool has had; others' that it has learned; and those that it never will."""
        self.states: dict[str, StateInfo] = {}
        """Empty for a robot that cannot share."""
        self.apart: dict[str, str] = {}
        """The states that it learns alone, each with the behaviour in which it differs."""
        self._pool = pool
        self._hello: Hello | None = None
        self._frozen = False
        self._counts: Counter[tuple[str, str]] = Counter()
        self._played: dict[tuple[str, str], tuple[int, int]] = {}
        self._unplaced: list[Trial | Score] | None = None
        """After lost entries, the trials that only the next description can number."""
        self._held: dict[Key, int] = {}
        """What it has or is being sent, with the least count of that behaviour at which it can have it."""
        self._unconfirmed: set[Key] = set()
        self._from_others: set[Key] = set()
        self._mixed: set[str] = set()
        """The states that have learned from others in this boot."""
        self._queue: dict[Key, None] = {}
        self._sent: dict[Command, Key | str] = {}
        self._to_try: dict[str, str] = {}
        self._burst = 1
        self._beat_ms = 0

    @property
    def waiting(self) -> int:
        """How many trials it has yet to learn."""
        return len(self._queue) + len(self._unconfirmed)

    def hear(self, event: AnyEvent, client: Client) -> None:
        match event:
            case Hello():
                self._meet(event, client)
            case _ if not self.states:
                pass
            case events.Sense():
                self._pace(event.robot_ms)
                self._send(client)
            case Trial() | Score() if event.reward is not None and "frozen" not in event.how:
                self._give(event) if self._unplaced is None else self._unplaced.append(event)
            case events.Shared():
                self._confirm(Key(event.state, event.behaviour, event.origin, event.count))
                if self._burst == _MAX_BURST and event.robot_ms - self._beat_ms < _BEAT_MS // 2:
                    self._send(client)  # The line is a quick one.
            case events.Unshared() if event.state in self.states:
                self._withdraw(event)
            case events.Freeze():
                self._frozen = event.frozen
            case events.Lost():
                if self._unplaced:
                    self._pool.say_once(
                        f"{self.name}: some of its trials were lost on the way, and not shared."
                    )
                self._unplaced = []

    def offer(self, trial: Played) -> None:
        name, giver = trial.key.state, trial.giver
        if not self.states or trial.key in self._held:
            return
        if giver is not self and (trial.while_apart or name in self.apart or name in giver.apart):
            return
        cause = why_not(
            trial.state, trial.behaviour, trial.total / trial.key.count / 1000, self.states.get(name)
        )
        if not cause and len(repr(self._fields(trial))) + _FRAME_BYTES > MAX_COMMAND:
            cause = "its clues are too long for a line"
        if not cause:
            self._queue[trial.key] = None
        elif giver is not self:
            what = f"{name}/{trial.key.behaviour}" if name in self.states else name
            self._pool.say_once(f"{self.name} is not given some trials of {what}: {cause}.")

    def let_go(self, key: Key) -> None:
        self._held.pop(key, None)
        self._from_others.discard(key)
        self._unconfirmed.discard(key)
        if key in self._queue:
            del self._queue[key]
            self.missed += 1
            self._pool.say_once(f"{self.name} is too far behind, so it misses the oldest trials.")

    def review(self) -> None:
        """Work out afresh what it is still to be sent."""
        self._queue = {}
        for trial in self._pool.trials.values():
            self.offer(trial)

    def _meet(self, hello: Hello, client: Client) -> None:
        counts = Counter(
            {(state.name, it.name): it.trials for state in hello.states for it in state.behaviours}
        )
        played = {(state.name, it.name): it.played for state in hello.states for it in state.behaviours}
        unplaced, self._unplaced = self._unplaced, None
        if rebooted := not self._hello or self._hello.boot != hello.boot:
            self._reboot(counts, client)
        elif unplaced is not None:
            self._recover(unplaced, played)
        self._hello, self._counts, self._played, self._to_try = hello, counts, played, {}
        self._frozen = any(state.frozen for state in hello.states)
        self._beat_ms = hello.robot_ms
        self.states = {} if hello.origin is None else {state.name: state for state in hello.states}
        if hello.origin is None:
            self._pool.say_once(
                f"{self.name} runs a Tropism that cannot share, so it learns alone. Flash it again."
            )
        for state in list(self.apart) if rebooted else ():  # It may have been mended.
            self._pool.readmit(self, state)
        self.review()

    def _reboot(self, counts: Counter[tuple[str, str]], client: Client) -> None:
        """Its memory holds each behaviour's trials up to some count. The later ones are owed to it again."""
        for key in self._unconfirmed:
            self._held[key] = self._counts[key[:2]] + 1
        self._held = {key: least for key, least in self._held.items() if least <= counts[key[:2]]}
        for command in self._sent:
            client.cancel(command)
        self._sent, self._unconfirmed, self._from_others, self._mixed = {}, set(), set(), set()

    def _recover(self, unplaced: list[Trial | Score], played: dict[tuple[str, str], tuple[int, int]]) -> None:
        """Number the trials that followed a gap, by counting back from the description."""
        before, self._played = self._played, dict(played)
        for event in unplaced:
            count, total = self._played[event.state, event.behaviour]
            self._played[event.state, event.behaviour] = count - 1, total - round((event.reward or 0) * 1000)
        if lost := sum(self._played[arm][0] - before[arm][0] for arm in before):
            self._pool.say_once(
                f"{self.name} was out of reach too long: {lost} of its trials are not shared."
            )
        for event in unplaced:
            self._give(event)
        # The robot took these, so their entries were among the lost.
        for key in self._unconfirmed - {key for it, key in self._sent.items() if it.refusal or not it.done}:
            self._confirm(key)

    def _give(self, event: Trial | Score) -> None:
        arm, fine = (event.state, event.behaviour), round((event.reward or 0) * 1000)
        if not (self._hello and self._hello.origin is not None and arm in self._played):
            return
        count, total = self._played[arm]
        self._played[arm] = count + 1, total + fine
        self._counts[arm] += 1
        self.given += 1
        key, state = Key(*arm, self._hello.origin, count + 1), self.states[event.state]
        self._held[key] = self._counts[arm]
        behaviour = next(it for it in state.behaviours if it.name == event.behaviour)
        readings = tuple((event.clues or {}).get(name, 0) for name in state.clues)
        self._pool.add(
            Played(key, self, state, behaviour, fine, total + fine, readings, state.name in self.apart)
        )
        played = sum(self._played[state.name, it.name][0] for it in state.behaviours)
        is_due = played % _TRY_EVERY == 0 and state.name not in self.apart
        if is_due and (name := self._pool.worth_a_try(self, state)):
            self._to_try[state.name] = name

    def _confirm(self, key: Key) -> None:
        self._counts[key[:2]] += 1
        self.received += 1
        self._unconfirmed.discard(key)
        self._queue.pop(key, None)
        trial = self._pool.trials.get(key)
        if trial:
            self._held[key] = self._counts[key[:2]]
            self._from_others.add(key)
        if not trial or trial.giver is not self:
            self._mixed.add(key.state)

    def _withdraw(self, event: events.Unshared) -> None:
        for behaviour, trials in zip(self.states[event.state].behaviours, event.trials, strict=False):
            self._counts[event.state, behaviour.name] -= trials
        self.received = max(0, self.received - sum(event.trials))
        dropped = {key for key in self._from_others if key.state == event.state}
        self._from_others -= dropped
        self._held = {
            key: min(least, self._counts[key[:2]]) for key, least in self._held.items() if key not in dropped
        }
        self._mixed.discard(event.state)
        self.review()

    def _pace(self, now_ms: int) -> None:
        """Sensor reports yield to the journal, so they come when the line has room. They set the pace."""
        is_slow, self._beat_ms = now_ms - self._beat_ms > 1.5 * _BEAT_MS, now_ms
        self._burst = max(1, self._burst // 2) if is_slow else min(self._burst + 1, _MAX_BURST)

    def _send(self, client: Client) -> None:
        for command in [command for command in self._sent if command.done]:
            self._settle(command, self._sent.pop(command))
        if self._frozen or not client.caught_up or not self._hello or client.known().boot != self._hello.boot:
            return
        for name in (self._mixed & self.apart.keys()) - set(self._sent.values()):
            self._sent[client.unshare(list(self.states).index(name))] = name
        while self._to_try:
            client.try_once(*self._places(*self._to_try.popitem()))
        while self._queue and len(self._unconfirmed) < self._burst:
            del self._queue[key := next(iter(self._queue))]
            fields = self._fields(self._pool.trials[key])
            self._sent[client.share(*self._places(key.state, key.behaviour), *fields)] = key
            self._held[key] = self._counts[key[:2]] + 1
            self._unconfirmed.add(key)

    def _settle(self, command: Command, key: Key | str) -> None:
        if isinstance(key, str):
            self._mixed -= set() if command.refusal else {key}
        elif key not in self._unconfirmed:
            return
        elif refusal := command.refusal:
            if refusal.code == "rebooted":
                return
            self._unconfirmed.remove(key)
            if refusal.code == "busy":
                del self._held[key]
                self._queue = {key: None} | self._queue
            else:
                self.missed += 1
                self._pool.say_once(f"{self.name} refuses shared trials: {refusal}.")
        elif command.repeated:  # Its entry may have come before this host did.
            self._unconfirmed.remove(key)

    def _places(self, state: str, behaviour: str) -> tuple[int, int]:
        names = [it.name for it in self.states[state].behaviours]
        return list(self.states).index(state), names.index(behaviour)

    def _fields(self, trial: Played) -> tuple[int, ...]:
        state = self.states[trial.key.state]
        fine = min(max(trial.fine, state.rewards[0] * 1000), state.rewards[1] * 1000)
        return trial.key.origin, trial.key.count, trial.total, fine, *(trial.readings if state.clues else ())
