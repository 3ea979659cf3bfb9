"""Writes what the policies know now. What the file holds of other states and behaviours stays."""

from tropism.native import const
from tropism.storage.memory_file import read, save, settle, stamp
from tropism.storage.origins import renew, salt_of

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tropism.learner import Learner
    from tropism.link.pending import PendingTrials
    from tropism.storage.memory_file import Fingerprints, Record


def save_learners(
    path: str,
    last_stamp: "int | None",
    learners: "list[Learner]",
    pending: "PendingTrials | None",
    fingerprints: "Fingerprints",
    origin: int,
    notes: "list[str]",
) -> "int | None":
    """Returns the new file's stamp."""
    unsaved = {it.name: _Saver(it, pending, fingerprints, origin) for it in learners}

    def merged(has_file: bool) -> "Iterator[Record]":
        totals = 0
        if has_file:
            with open(path, "rb") as file:
                for state, behaviour, fields in read(file, {}):
                    if state not in unsaved:
                        yield state, behaviour, fields
                    elif behaviour is None:
                        salt, totals = salt_of(fields["shared"], totals), 0
                        fields.clear()  # to make room for the new
                        yield from unsaved.pop(state).rest(salt)
                    else:
                        totals += fields["total"]
                        if behaviour not in unsaved[state].unwritten:
                            fields["own"] = []  # They would go stale, now that it has left the program.
                            yield state, behaviour, fields
                        elif "origins" in fields:  # at once, since those of all behaviours may not fit in RAM
                            yield unsaved[state].behaviour(behaviour, fields["origins"], 0)
        for learner in learners:
            if learner.name in unsaved:
                yield from unsaved.pop(learner.name).rest(0)

    is_unchanged = last_stamp is not None and last_stamp == stamp(path)
    save(path, merged(is_unchanged or settle(path, notes) is not None))
    return stamp(path)


class _Saver:
    def __init__(
        self, learner: "Learner", pending: "PendingTrials | None", fingerprints: "Fingerprints", origin: int
    ) -> None:
        self.unwritten = list(learner.names)
        self._learner, self._pending, self._origin = learner, pending, origin
        self._known = fingerprints.get(learner.name)
        self._rows: list[list[int]] = []

    def behaviour(self, name: str, origins: "list[int]", salt: int) -> "Record":
        learner = self._learner
        self.unwritten.remove(name)
        self._rows = self._rows or learner.policy.dump_rows()
        arm = learner.names.index(name)
        row = self._rows[arm]
        tally: dict[str, object] = {"tries": row[0], "trials": row[1], "total": row[2], "own": row[3:]}
        if self._known:
            # Each has the reward's too, so that one that leaves the program for a while takes it along.
            tally["code"], tally["reward_code"] = self._known[0][arm], self._known[1]
        # Praise counts at once and silence only later, so without these a power cut would flatter every arm.
        if owed := self._pending.owed(learner, arm) if self._pending else []:
            tally["owed"] = owed
        due = 1000 * sum(trial if isinstance(trial, int) else trial[0] for trial in owed)
        own = [self._origin, 0, 0, learner.played[2 * arm] + len(owed), learner.played[2 * arm + 1] + due]
        received = learner.received[arm] if learner.received else None
        tally["origins"] = renew(origins, salt, (row[1] + len(owed), row[2] + due), own, received)
        return learner.name, name, tally

    def rest(self, salt: int) -> "Iterator[Record]":
        learner, policy = self._learner, self._learner.policy
        shared, self._rows = policy.dump_in_pieces()
        while self.unwritten:
            yield self.behaviour(self.unwritten[0], [], salt)
        fields = {"policy": policy.name, "settings": policy.settings(), "rewards": learner.state.rewards}
        fields["shared"] = shared
        if policy.clues:
            fields["clues"] = [name for name, _ in learner.state.clues]
            fields["clue_code"] = self._known and self._known[2]
        yield learner.name, None, fields
