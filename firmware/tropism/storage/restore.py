"""Gives each policy what was learned before, as far as that still means the same."""

from tropism.native import const
from tropism.storage.memory_file import BEFORE, exists, read, save, settle

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from tropism.learner import Learner
    from tropism.storage.memory_file import Fields

_MAX_NAMED = const(8)


def restore(path: str, learners: "list[Learner]") -> "list[str]":
    """Load the memory file. Returns notes on what was not kept."""
    notes: list[str] = []
    if not (checksum := settle(path, notes)):
        return notes
    by_name = {learner.name: learner for learner in learners}
    lost_any = False
    tallies: dict[int, Fields] = {}
    with open(path, "rb") as file:
        for state, behaviour, fields in read(file, {}):
            learner = by_name.get(state)
            if learner and behaviour is None:
                causes, lost = _restore_state(learner, fields, tallies)
                if causes:
                    notes.append("state %r: %s" % (state, _explain(causes, lost)))
                lost_any = lost_any or bool(lost)
                tallies.clear()
            elif learner and behaviour in learner.names:
                tallies[learner.names.index(behaviour)] = fields
    if lost_any:
        notes.append(_keep_copy(path, path + BEFORE + checksum))
    return notes


def _restore_state(
    learner: "Learner", saved: "Fields", tallies: "dict[int, Fields]"
) -> "tuple[list[str], list[str]]":
    """Returns why not all could be kept, and the behaviours that start afresh."""
    policy = learner.policy
    low, high = learner.state.rewards
    lost = []
    rows: list[list[int] | None] = [None] * len(learner.names)
    for arm, tally in sorted(tallies.items()):
        if low * 1000 * tally["trials"] <= tally["total"] <= high * 1000 * tally["trials"]:
            rows[arm] = [tally["tries"], tally["trials"], tally["total"]] + tally.pop("own")
        else:
            lost.append(learner.names[arm])
    causes = []
    if lost or saved["rewards"] != [low, high]:
        causes.append("its reward range has changed")
    if saved["policy"] != policy.name or saved["settings"] != policy.settings():
        causes.append("its policy or the policy's settings have changed")
    if not causes:
        try:
            policy.load(saved["shared"], rows)
        except ValueError as error:
            causes.append("its policy refused what was saved (%s)" % error)
    if causes:
        try:
            policy.load(None, [row and row[:3] for row in rows])
        except ValueError:
            return causes, learner.names
    for arm, row in enumerate(rows):
        for reward in tallies[arm].get("owed", ()) if row else ():
            if low <= reward <= high:
                policy.credit(arm, reward * 1000)
    return causes, lost


def _explain(causes: "list[str]", lost: "list[str]") -> str:
    text = " and ".join(causes) + ": "
    if not lost:
        return text + "trial counts and means are kept, the policy's other state is not"
    return text + "trial counts and means are kept where they fit, but %d start afresh: %s" % (
        len(lost),
        ", ".join(lost[:_MAX_NAMED]),
    )


def _keep_copy(path: str, copy: str) -> str:
    """The name of `copy` follows from the content, so that booting again makes no further one."""
    try:
        if not exists(copy):
            with open(path, "rb") as file:
                save(copy, read(file, {}))
    except (OSError, ValueError) as error:
        return "no copy of the old memory could be kept: %r" % error
    return "the old memory is kept as " + copy.split("/")[-1]
