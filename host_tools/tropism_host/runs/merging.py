"""One memory of many. Each trial counts once, by the origins that docs/memory.md describes."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

from tropism.chooser import Chooser
from tropism.errors import TropismError
from tropism.policies._base import Policy
from tropism.policies.contextual import Contextual
from tropism.sharing import learn_shared
from tropism.storage.origins import MAX_RUNS, account_for, salt_of, shorten
from tropism_host.files import check_output, write_file
from tropism_host.project.policy_names import rebuild
from tropism_host.runs.distinct_trials import Run, count_new, in_doubt, runs_in, size, unite
from tropism_host.runs.matching import codes_differ
from tropism_host.runs.memories import MAX_BYTES, States, encode, read_memory

Fields = dict[str, Any]
_Example = tuple[int, tuple[int, ...]]
"""A reward in thousandths, and the readings that it came with."""
_WINDOW = 240  # trials that Contextual goes by
_MOST_ARMS = 16
_MOST_NAMED = 8
# Their probabilities follow from the order of the trials, and not from the tallies.
_BY_PRACTICE = ("Pursuit", "ReinforcementComparison", "RewardInaction")
_MOST_PRACTICE = 1000
_ATTEMPTS = 4
_RUNS_IN_A_FILE = 60_000  # which keeps it under MAX_BYTES


@dataclass
class Merged:
    states: States = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    repeats: int = 0
    """Trials that were left out because another file has them too."""
    doubtful: Counter[str] = field(default_factory=Counter)
    """For each file, the trials that were left out because another may have them."""


@dataclass
class _Source:
    """One file's part in a state."""

    name: str
    state: Fields
    runs: dict[str, set[Run]] = field(default_factory=dict)
    """Of the behaviours that are taken from it."""


def merge_files(paths: Sequence[Path], output: Path, overwrite: bool, unrelated: bool = False) -> Merged:
    merged = merge([(str(path), read_memory(path)) for path in paths], unrelated)
    if len(content := encode(merged.states)) > MAX_BYTES:
        raise TropismError("The merged memory would be larger than a memory may be, 4 MB. Merge fewer files.")
    loses_nothing = output.is_file() and (
        (any(map(output.samefile, paths)) and not merged.notes) or output.read_bytes() == content
    )
    check_output(output, overwrite or loses_nothing)
    write_file(output, content)
    return merged


def merge(memories: Sequence[tuple[str, States]], unrelated: bool = False) -> Merged:
    """Each comes with its name. Where programs differ, the first to have a state or behaviour decides."""
    merged, is_untraced = Merged(), False
    behaviours = {
        (name, it) for _, states in memories for name in states for it in states[name]["behaviours"]
    }
    most_runs = min(MAX_RUNS, _RUNS_IN_A_FILE // (len(behaviours) + 1) + 1)
    for name in {name: None for _, states in memories for name in states}:
        sources = [_Source(file, states[name]) for file, states in memories if name in states]
        low, high = sources[0].state["rewards"]
        tallies: dict[str, Fields] = {}
        for behaviour, codes in _choose_trials(name, sources, merged.notes).items():
            files = [source.runs.get(behaviour, set()) for source in sources]
            united = unite(files, unrelated)
            trials, total = size(united)
            merged.repeats += sum(size(runs)[0] for runs in files) - trials
            for source, doubtful in zip(sources, in_doubt(files, united), strict=True):
                if doubtful:
                    merged.doubtful[source.name] += size(doubtful)[0]
                    is_untraced |= any(run.is_untraced for run in doubtful + united)
            total = min(max(total, 1000 * low * trials), 1000 * high * trials)
            origins = shorten([word for run in united for word in run], most_runs)
            tallies[behaviour] = {"tries": trials, "trials": trials, "total": total, "own": []}
            tallies[behaviour] |= codes | {"origins": origins}
        merged.states[name] = _with_policy(name, tallies, sources, merged.notes)
    if merged.doubtful:
        merged.repeats = max(0, merged.repeats - merged.doubtful.total())
        merged.notes.append(_explain_doubt(merged.doubtful, is_untraced and not unrelated))
    return merged


def _explain_doubt(doubtful: Counter[str], is_untraced: bool) -> str:
    files = [f"{name} ({trials:,})" for name, trials in doubtful.items()]
    more = f" and {len(files) - _MOST_NAMED} more" * (len(files) > _MOST_NAMED)
    return f"trials of {', '.join(files[:_MOST_NAMED])}{more} may be repeats, and were not added. " + (
        "Tropism 0.1.0 did not note where trials came from. If the robots that ran it each began with an "
        "empty memory, merge again with --unrelated to count them all"
        if is_untraced
        else "After many boots, a memory no longer names the origin of each trial"
    )


def _with_policy(name: str, tallies: dict[str, Fields], sources: list[_Source], notes: list[str]) -> Fields:
    first = sources[0].state
    for source in sources:
        # A policy's own state says more than its tallies, so one that has seen every trial stays as it is.
        sizes = {behaviour: size(runs)[0] for behaviour, runs in source.runs.items()}
        is_whole = sizes == {behaviour: it["trials"] for behaviour, it in tallies.items()}
        if (
            is_whole
            and sizes.keys() == source.state["behaviours"].keys()
            and _same_policy(source.state, first)
        ):
            whole = deepcopy(source.state)
            for behaviour, tally in whole["behaviours"].items():
                tally |= {
                    key: it for key, it in tallies[behaviour].items() if key.endswith(("code", "origins"))
                }
            return whole
    state = first | {"behaviours": tallies}
    if first["policy"] == Contextual.__name__ and "own" not in first["settings"]:
        _learn_rules(name, state, sources, notes)
    elif first["policy"] != "AdaptiveUCB":  # whose shared words measure the noise, and decide nothing
        with suppress(TropismError):
            if policy := rebuild(first["policy"], first["settings"], len(tallies), first["rewards"]):
                if policy.name in _BY_PRACTICE and all(it["trials"] for it in tallies.values()):
                    _practise(policy, list(tallies.values()))
                state["shared"] = first["shared"][:2] + policy.dump()[0][2:]
    return state


def _practise(policy: Policy, tallies: list[Fields]) -> None:
    """Fill in `own`, from as many plays as there were trials, each of which earns the joint mean.

    An automaton can settle on the wrong arm by chance, so the best of a few attempts is taken.
    """
    rows = [[it["tries"], it["trials"], it["total"]] for it in tallies]
    means = [total // trials for _, trials, total in rows]

    def attempt() -> tuple[int, list[list[int]]]:
        policy.load(None, rows)
        earned = 0
        for _ in range(min(sum(row[1] for row in rows), _MOST_PRACTICE)):
            policy.credit(arm := policy.select(), means[arm])
            earned += means[arm]
        return earned, policy.dump_rows()

    for tally, row in zip(tallies, max(attempt() for _ in range(_ATTEMPTS))[1], strict=True):
        tally["own"] = row[3:]


def _same_policy(one: Fields, other: Fields) -> bool:
    return all(one[key] == other[key] for key in ("policy", "settings", "rewards")) and _same_clues(
        one, other
    )


def _same_clues(one: Fields, other: Fields) -> bool:
    return one.get("clues") == other.get("clues") and not codes_differ(
        one.get("clue_code"), other.get("clue_code")
    )


def _choose_trials(name: str, sources: list[_Source], notes: list[str]) -> dict[str, Fields]:
    """Fill in each source's `runs`. Returns the fingerprints of the behaviours that are kept."""
    low, high = sources[0].state["rewards"]
    reward_code, codes = None, dict[str, Fields]()
    for source in sources:
        tallies = source.state["behaviours"]
        if reward_code is None:  # A behaviour that has left the program may still have an older one.
            found = Counter(it["reward_code"] for it in tallies.values() if it.get("reward_code") is not None)
            reward_code = max(found, key=found.__getitem__, default=None)
        salt = salt_of(source.state["shared"], sum(it["total"] for it in tallies.values()))
        left_out = defaultdict(list)
        for behaviour, tally in tallies.items():
            owed = [it if isinstance(it, int) else it[0] for it in tally.get("owed", [])]
            trials, total = tally["trials"] + len(owed), tally["total"] + 1000 * sum(owed)
            if codes_differ(tally.get("reward_code"), reward_code):
                cause = "its reward differs"
            elif codes_differ(tally.get("code"), codes.get(behaviour, {}).get("code")):
                cause = "the code differs"
            elif not 1000 * low * trials <= total <= 1000 * high * trials:
                cause = f"the mean is outside the rewards {low} to {high}"
            else:
                words = account_for(
                    tally.get("origins", []), trials, total, 0 if "origins" in tally else salt
                )
                source.runs[behaviour] = set(runs_in(words))
                known = {key: tally[key] for key in ("code", "reward_code") if tally.get(key) is not None}
                codes[behaviour] = known | codes.get(behaviour, {})
                continue
            if trials:
                left_out[cause].append(f"{behaviour} ({trials:,})")
        notes += [
            f"{source.name}, state {name!r}: left out the trials of {', '.join(names)}, because {cause}"
            for cause, names in left_out.items()
        ]
    return codes


def _learn_rules(name: str, state: Fields, sources: list[_Source], notes: list[str]) -> None:
    """Give `state` a Contextual that goes by a fair sample of all the sources' trials."""
    examples: dict[str, Counter[_Example]] = defaultdict(Counter)
    new = {name: list(count_new(it.runs.get(name, set()) for it in sources)) for name in state["behaviours"]}
    for place, source in enumerate(sources):
        if not (_same_clues(source.state, state) and source.state["policy"] == state["policy"]):
            notes.append(
                f"{source.name}, state {name!r}: its clues or policy differ, "
                "so its trials count in the means and not in the rules"
            )
            continue
        for behaviour, theirs in _remembered(source).items():
            # They bear no origin, so those that look like none seen before are taken for the new ones.
            seen, counts = examples[behaviour], Counter(theirs)
            repeats = counts & seen
            likeliest = [*(counts - repeats).elements(), *repeats.elements()]
            seen.update(likeliest[: new[behaviour][place] if behaviour in new else 0])
    names = sorted(state["behaviours"], key=lambda behaviour: -examples[behaviour].total())[:_MOST_ARMS]
    if not names:
        return
    shuffle = random.Random(0).shuffle
    piles = [[(arm, *it) for it in examples[behaviour].elements()] for arm, behaviour in enumerate(names)]
    for pile in piles:
        shuffle(pile)
    sample = [trial for turn in zip_longest(*piles) for trial in turn if trial][:_WINDOW]
    shuffle(sample)
    chooser = Chooser(Contextual(len(names), state["rewards"], clues=state["settings"]["clues"]))
    low, high = state["rewards"]
    for arm, fine, readings in sample:
        learn_shared(chooser, arm, min(max(fine, 1000 * low), 1000 * high), readings)
    shared, rows = chooser.policy.dump()
    state["shared"] = state["shared"][:2] + shared[2:]
    for behaviour, row in zip(names, rows, strict=True):
        state["behaviours"][behaviour]["own"] = row[3:]


def _remembered(source: _Source) -> dict[str, list[_Example]]:
    state = source.state
    tallies = {name: it for name, it in state["behaviours"].items() if it["own"]}
    found = defaultdict(list)
    if tallies:
        try:
            policy = Contextual(len(tallies), state["rewards"], clues=state["settings"].get("clues", 0))
            policy.load(
                state["shared"],
                [[it["tries"], it["trials"], it["total"], *it["own"]] for it in tallies.values()],
            )
        except ValueError as error:
            raise TropismError(f"{source.name} cannot be used: {error}.") from None
        names = list(tallies)
        for arm, fine, readings in policy.remembered():
            found[names[arm]].append((fine, tuple(readings)))
    return found
