"""Gives a policy what was learned before, as far as that still means the same."""

from tropism.native import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

    from tropism.learner import Learner


def recall(learner: "Learner", saved: "dict[str, Any]") -> "list[str]":
    """Load one state's entry of the memory file. Returns notes on what was not kept."""
    policy = learner.policy
    low, high = learner.state.rewards
    notes = []
    if saved["rewards"] != [low, high]:
        notes.append("its reward range has changed")
    if saved["policy"] != policy.name or saved["settings"] != policy.settings():
        notes.append("its policy or the policy's settings have changed")
    rows: list[list[int] | None] = []
    beyond = []
    for name in learner.names:
        tally = saved["behaviours"].get(name)
        if tally and not low * 1000 * tally["trials"] <= tally["total"] <= high * 1000 * tally["trials"]:
            beyond.append(name)
            tally = None
        rows.append([tally["tries"], tally["trials"], tally["total"]] + tally["own"] if tally else None)
    if not notes:
        try:
            policy.load(saved["shared"], rows)
            return []
        except ValueError as error:
            notes.append("its policy refused what was saved (%s)" % error)
    outcome = "trial counts and means are kept, the policy's other state is not"
    if beyond:
        outcome += "; %d with a mean outside the range start afresh: %s" % (
            len(beyond),
            ", ".join(beyond[:8]),
        )
    try:
        policy.load(None, [row and row[:3] for row in rows])
    except ValueError:
        outcome = "nothing could be kept"
    return ["state %r: %s: %s" % (learner.name, " and ".join(notes), outcome)]
