"""Writes what the policies know now. What the file holds of other states and behaviours stays."""

from tropism.native import const
from tropism.storage.memory_file import read, save, settle

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tropism.learner import Learner
    from tropism.link.pending import PendingTrials
    from tropism.storage.memory_file import Fingerprints, Record


def save_learners(
    path: str,
    learners: "list[Learner]",
    pending: "PendingTrials",
    fingerprints: "Fingerprints",
    notes: "list[str]",
) -> None:
    def merged(has_file: bool) -> "Iterator[Record]":
        unsaved = {learner.name: learner for learner in learners}
        if has_file:
            with open(path, "rb") as file:
                for state, behaviour, fields in read(file, {}):
                    if state not in unsaved:
                        yield state, behaviour, fields
                    elif behaviour is None:
                        fields.clear()  # to make room for the new
                        yield from _records(unsaved.pop(state), pending, fingerprints)
                    elif behaviour not in unsaved[state].names:
                        fields["own"] = []  # for a behaviour that has left the program, these would go stale
                        yield state, behaviour, fields
        for learner in learners:
            if learner.name in unsaved:
                yield from _records(learner, pending, fingerprints)

    save(path, merged(settle(path, notes) is not None))


def _records(
    learner: "Learner", pending: "PendingTrials", fingerprints: "Fingerprints"
) -> "Iterator[Record]":
    policy = learner.policy
    codes, reward, clues = fingerprints.get(learner.name, (None, None, None))
    shared, rows = policy.dump()
    for arm, row in enumerate(rows):
        tally = {"tries": row[0], "trials": row[1], "total": row[2], "own": row[3:]}
        if (
            codes
        ):  # Each has the reward's too, so that one that leaves the program for a while takes it along.
            tally["code"], tally["reward_code"] = codes[arm], reward
        # Praise counts at once and silence only later, so without these a power cut would flatter every arm.
        if owed := pending.owed(learner, arm):
            tally["owed"] = owed
        yield learner.name, learner.names[arm], tally
    fields = {"policy": policy.name, "settings": policy.settings(), "rewards": learner.state.rewards}
    fields["shared"] = shared
    if policy.clues:
        fields["clues"], fields["clue_code"] = [name for name, _ in learner.state.clues], clues
    yield learner.name, None, fields
