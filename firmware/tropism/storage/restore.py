"""Gives each policy what was learned before, as far as that still means the same."""

from tropism.native import const
from tropism.storage.memory_file import BEFORE, checksum, exists, read, save, settle

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

    from tropism.learner import Learner
    from tropism.storage.memory_file import Fields, Fingerprints

FINGERPRINTS_VERSION = const(1)
_MAX_NAMED = const(8)
_RANGE = "its reward range has changed"
_CLUES = "its clues have changed"


def fingerprint_key(state: str, behaviour: str) -> str:
    """Short, because names can be long. With no behaviour, it is the key of the state's reward and clues."""
    return "%08x" % checksum([state, behaviour])


def match_fingerprints(made: "Any", learners: "list[Learner]") -> "Fingerprints":
    """Of what the desktop `made`, the little that has to stay in RAM."""
    found = (
        made["fingerprints"] if isinstance(made, dict) and made.get("version") == FINGERPRINTS_VERSION else {}
    )
    matched = {}
    for learner in learners:
        if whole := found.get(fingerprint_key(learner.name, "")):
            codes = [found.get(fingerprint_key(learner.name, name)) for name in learner.names]
            matched[learner.name] = codes, whole[0], whole[1]
    return matched


def restore(path: str, learners: "list[Learner]", fingerprints: "Fingerprints") -> "list[str]":
    """Load the memory file. Returns notes on what was not kept."""
    notes: list[str] = []
    if not (found := settle(path, notes)):
        return notes
    by_name = {learner.name: learner for learner in learners}
    lost_any = False
    tallies: dict[int, Fields] = {}
    with open(path, "rb") as file:
        for state, behaviour, fields in read(file, {}):
            learner = by_name.get(state)
            if learner and behaviour is None:
                codes, reward, clues = fingerprints.get(state, (None, None, None))
                lost = _drop_stale(learner, tallies, codes, reward)
                causes = _changes(learner, fields, clues)
                lost_any = lost_any or bool(lost or _CLUES in causes)
                if tallies and not _load(learner, fields["shared"], tallies, causes):
                    lost["its policy refused what was saved"], lost_any, causes = learner.names, True, []
                notes += _explain(learner, lost, causes if tallies else [])
                tallies.clear()
            elif learner and behaviour in learner.names:
                tallies[learner.names.index(behaviour)] = fields
    if lost_any:
        notes.append(_keep_copy(path, path + BEFORE + found))
    return notes


def _differ(saved: "int | None", now: "int | None") -> bool:
    return saved is not None and now is not None and saved != now


def _drop_stale(
    learner: "Learner", tallies: "dict[int, Fields]", codes: "list[int | None] | None", reward: "int | None"
) -> "dict[str, list[str]]":
    """Returns the behaviours whose trials no longer hold, by cause."""
    low, high = learner.state.rewards
    lost: dict[str, list[str]] = {}
    for arm in sorted(tallies):
        tally = tallies[arm]
        if _differ(tally.get("reward_code"), reward):
            cause = "its reward has changed"
        elif _differ(tally.get("code"), codes[arm] if codes else None):
            cause = "the program has been edited"
        elif not low * 1000 * tally["trials"] <= tally["total"] <= high * 1000 * tally["trials"]:
            cause = _RANGE
        else:
            continue
        if tallies.pop(arm)["trials"]:
            lost.setdefault(cause, []).append(learner.names[arm])
    return lost


def _changes(learner: "Learner", saved: "Fields", clues: "int | None") -> "list[str]":
    """Why the policy can take up only the tallies."""
    policy = learner.policy
    causes = []
    if saved["rewards"] != list(learner.state.rewards):
        causes.append(_RANGE)
    names = [name for name, _ in learner.state.clues] if policy.clues else []
    if saved.get("clues", []) != names or _differ(saved.get("clue_code"), clues):
        causes.append(_CLUES)
    elif saved["policy"] != policy.name or saved["settings"] != policy.settings():
        causes.append("its policy or the policy's settings have changed")
    return causes


def _load(learner: "Learner", shared: "list[int]", tallies: "dict[int, Fields]", causes: "list[str]") -> bool:
    policy = learner.policy
    low, high = learner.state.rewards
    rows: list[list[int] | None] = [None] * len(learner.names)
    owed = []
    for arm, tally in sorted(tallies.items()):
        rows[arm] = [tally["tries"], tally["trials"], tally["total"]] + tally.pop("own")
        for trial in tally.get("owed", ()):
            reward, *readings = trial if isinstance(trial, list) else [trial]
            if low <= reward <= high:
                owed.append((arm, reward * 1000, readings))
    if not causes:
        try:
            policy.load(shared, rows)
            for arm, fine, readings in owed:
                policy.credit(arm, fine, readings) if policy.clues else policy.credit(arm, fine)
            return True
        except ValueError as error:
            causes.append("its policy refused what was saved (%s)" % error)
    for arm, fine, _ in owed:
        if row := rows[arm]:
            rows[arm] = [max(row[0], row[1] + 1), row[1] + 1, row[2] + fine]
    try:
        policy.load(None, [row and row[:3] for row in rows])
    except ValueError:
        return False
    return True


def _explain(learner: "Learner", lost: "dict[str, list[str]]", causes: "list[str]") -> "list[str]":
    texts = []
    for cause in sorted(lost):
        names = lost[cause]
        listed = ", ".join(names[:_MAX_NAMED]) + (", ..." if len(names) > _MAX_NAMED else "")
        texts.append("%s, so it relearns %s" % (cause, listed))
    if causes := [cause for cause in causes if cause not in lost]:
        texts.append(
            " and ".join(causes) + ": trial counts and means are kept, the policy's other state is not"
        )
    return ["state %r: %s" % (learner.name, text) for text in texts]


def _keep_copy(path: str, copy: str) -> str:
    """The name of `copy` follows from the content, so that booting again makes no further one."""
    try:
        if not exists(copy):
            with open(path, "rb") as file:
                save(copy, read(file, {}))
    except (OSError, ValueError) as error:
        return "no copy of the old memory could be kept: %r" % error
    return "the old memory is kept as " + copy.split("/")[-1]
