"""Gives each policy what was learned before, as far as that still means the same."""

from tropism.native import const
from tropism.storage.memory_file import document, load, save

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

    from tropism.learner import Learner
    from tropism.storage.memory_file import States

_MAX_NAMED = const(8)


def recall(path: str, learners: "list[Learner]") -> "list[str]":
    """Load the memory file. Returns notes on what was not kept."""
    notes: list[str] = []
    states = load(path, notes)
    lost_any = False
    for learner in learners:
        if learner.name in states:
            causes, lost = _recall_state(learner, states[learner.name])
            if causes:
                notes.append("state %r: %s" % (learner.name, _explain(causes, lost)))
            lost_any = lost_any or bool(lost)
    if lost_any:
        notes.append(_keep_copy(path, states))
    return notes


def _recall_state(learner: "Learner", saved: "dict[str, Any]") -> "tuple[list[str], list[str]]":
    """Returns why not all could be kept, and the behaviours that start afresh."""
    policy = learner.policy
    low, high = learner.state.rewards
    tallies = [saved["behaviours"].get(name) for name in learner.names]
    lost = []
    for arm, tally in enumerate(tallies):
        if tally and not low * 1000 * tally["trials"] <= tally["total"] <= high * 1000 * tally["trials"]:
            lost.append(learner.names[arm])
            tallies[arm] = None
    causes = []
    if lost or saved["rewards"] != [low, high]:
        causes.append("its reward range has changed")
    if saved["policy"] != policy.name or saved["settings"] != policy.settings():
        causes.append("its policy or the policy's settings have changed")
    rows = [tally and [tally["tries"], tally["trials"], tally["total"]] + tally["own"] for tally in tallies]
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
    for arm, tally in enumerate(tallies):
        for reward in tally.get("owed", ()) if tally else ():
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


def _keep_copy(path: str, states: "States") -> str:
    """The name follows from the content, so that booting again makes no further copy."""
    copy = "%s.before-%s" % (path, document(states)["checksum"])
    try:
        if not load(copy, []):
            save(copy, states)
    except (OSError, ValueError, MemoryError) as error:
        return "no copy of the old memory could be kept: %r" % error
    return "the old memory is kept as " + copy.split("/")[-1]
