"""Learning that outlasts the battery: what is saved, and when."""

from tropism.errors import TropismError
from tropism.native import const
from tropism.storage.memory_file import load, save

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from tropism.arbiter import Arbiter
    from tropism.learner import Learner
    from tropism.link.journal import Journal
    from tropism.link.pending import PendingTrials
    from tropism.storage.memory_file import States

SAVE_EVERY_MS = const(120_000)
_OVERDUE_MS = const(600_000)
_LATE_REWARDS_MS = const(2000)


class Memory:
    def __init__(
        self, path: str, learners: "list[Learner]", journal: "Journal", pending: "PendingTrials"
    ) -> None:
        from tropism.storage.restore import recall

        self._path = path
        self._learners = learners
        self._journal = journal
        self._pending = pending
        self._unsaved_ms = self._saved_lessons = 0
        self._standing_wait_ms = _LATE_REWARDS_MS
        self.notes = recall(path, learners)

    def has_news(self) -> bool:
        return self._lessons() != self._saved_lessons

    def is_due(self, elapsed_ms: int, running: bool, arbiter: "Arbiter") -> bool:
        if self._unsaved_ms < _OVERDUE_MS:
            self._unsaved_ms += elapsed_ms
        if not running:
            return self._unsaved_ms >= self._standing_wait_ms and self.has_news()
        if self._unsaved_ms < SAVE_EVERY_MS:
            return False
        # Calm may never come to a robot that lives in one of its higher states.
        can_pause = arbiter.is_calm() if self._unsaved_ms < _OVERDUE_MS else arbiter.is_between_trials()
        return can_pause and self.has_news()

    def save(self) -> None:
        """Write what is known now. What the file holds of other states and behaviours stays."""
        self._unsaved_ms = 0
        notes: list[str] = []
        try:
            states = load(self._path, notes)
            for learner in self._learners:
                _remember(learner, self._pending, states)
            save(self._path, states)
            self._saved_lessons, self._standing_wait_ms = self._lessons(), _LATE_REWARDS_MS
            self._journal.add("saved")
        except (OSError, ValueError, MemoryError, TropismError) as error:
            notes.append("what was learned could not be saved: %r" % error)
            self._standing_wait_ms = SAVE_EVERY_MS
        for note in notes:
            self._journal.add("note", note)

    def _lessons(self) -> int:
        lessons = 0
        for learner in self._learners:
            lessons += learner.chooser.updates
        return lessons


def _remember(learner: "Learner", pending: "PendingTrials", states: "States") -> None:
    policy = learner.policy
    behaviours = states[learner.name]["behaviours"] if learner.name in states else {}
    for tally in behaviours.values():
        tally["own"] = []  # for a behaviour that has left the program, these would go stale
    shared, rows = policy.dump()
    for arm, row in enumerate(rows):
        behaviours[learner.names[arm]] = tally = {
            "tries": row[0],
            "trials": row[1],
            "total": row[2],
            "own": row[3:],
        }
        # Praise counts at once and silence only later, so without these a power cut would flatter every arm.
        if owed := pending.owed(learner, arm):
            tally["owed"] = owed
    states[learner.name] = {
        "policy": policy.name,
        "settings": policy.settings(),
        "rewards": learner.state.rewards,
        "shared": shared,
        "behaviours": behaviours,
    }
