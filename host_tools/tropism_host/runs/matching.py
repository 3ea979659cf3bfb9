"""Whether one robot's trials mean the same to another. The rules are those of docs/memory.md."""

from tropism_host.events import BehaviourInfo, StateInfo


def codes_differ(one: int | None, other: int | None) -> bool:
    """Without a fingerprint, the name must do."""
    return one is not None and other is not None and one != other


def why_not(theirs: StateInfo, played: BehaviourInfo, mean: float, ours: StateInfo | None) -> str | None:
    """Why a robot with the state `ours` can learn nothing from a behaviour of `theirs`, if that is so."""
    if ours is None:
        return "its program has no such state"
    known = next((it for it in ours.behaviours if it.name == played.name), None)
    if known is None:
        return "its program has no such behaviour"
    by_time = ours.reward_kind in ("total", "final") and ours.trial_ms != theirs.trial_ms
    if (
        by_time
        or ours.reward_kind != theirs.reward_kind
        or codes_differ(ours.reward_code, theirs.reward_code)
    ):
        return "its reward differs"
    if codes_differ(known.code, played.code):
        return "its code for it differs"
    if not ours.rewards[0] <= mean <= ours.rewards[1]:
        return "its reward range differs"
    if ours.clues and (ours.clues != theirs.clues or codes_differ(ours.clue_code, theirs.clue_code)):
        return "its clues differ"
    return None
