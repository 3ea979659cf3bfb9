"""One memory of many. Each trial counts once, by the origins that docs/memory.md describes."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from tropism.chooser import Chooser
from tropism.errors import TropismError
from tropism.policies.contextual import Contextual
from tropism.sharing import learn_shared
from tropism.storage.origins import COPIES, FOLDED, RUN, account_for, salt_of
from tropism_host.files import check_output, write_file
from tropism_host.project.policy_names import rebuild
from tropism_host.runs.matching import codes_differ
from tropism_host.runs.memories import MAX_BYTES, States, encode, read_memory

Fields = dict[str, Any]
_Example = tuple[int, tuple[int, ...]]
"""A reward in thousandths, and the readings that it came with."""
_WINDOW = 240  # trials that Contextual goes by
_MOST_ARMS = 16
_MOST_RUNS = 256  # that a robot has the RAM to read


class Run(NamedTuple):
    origin: int
    count_before: int
    total_before: int
    count_after: int
    total_after: int

    @property
    def trials(self) -> int:
        return self.count_after - self.count_before


@dataclass
class Merged:
    states: States = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    repeats: int = 0
    """Trials that were left out because an earlier file had them too."""


@dataclass
class _Source:
    """One file's part in a state."""

    name: str
    state: Fields
    runs: dict[str, list[Run]] = field(default_factory=dict)
    """Of the behaviours that are taken from it."""
    new: dict[str, int] = field(default_factory=dict)
    """How many trials of each the earlier files lack."""


def merge_files(paths: Sequence[Path], output: Path, overwrite: bool) -> Merged:
    merged = merge([(str(path), read_memory(path)) for path in paths])
    if len(content := encode(merged.states)) > MAX_BYTES:
        raise TropismError("The merged memory would be larger than a memory may be, 4 MB. Merge fewer files.")
    loses_nothing = output.is_file() and (
        (any(map(output.samefile, paths)) and not merged.notes) or output.read_bytes() == content
    )
    check_output(output, overwrite or loses_nothing)
    write_file(output, content)
    return merged


def merge(memories: Sequence[tuple[str, States]]) -> Merged:
    """Each comes with its name. Where programs differ, the first to have a state or behaviour decides."""
    merged = Merged()
    for state in {state: None for _, states in memories for state in states}:
        sources = [_Source(name, states[state]) for name, states in memories if state in states]
        merged.states[state] = _merge_state(state, sources, merged)
    untraced = {
        encode(states): name
        for name, states in memories
        if any(
            it["trials"] and "origins" not in it
            for state in states.values()
            for it in state["behaviours"].values()
        )
    }
    if len(untraced) > 1:
        merged.notes.append(
            f"{', '.join(untraced.values())}: Tropism 0.1.0 did not note where trials came from, "
            "so any that these had from one earlier file count once for each"
        )
    return merged


def _merge_state(name: str, sources: list[_Source], merged: Merged) -> Fields:
    first = sources[0].state
    codes = _choose_trials(name, sources, merged.notes)
    tallies = {}
    for behaviour, known in codes.items():
        having = [source for source in sources if behaviour in source.runs]
        runs = _unite(behaviour, having)
        trials = sum(run.trials for run in runs)
        low, high = (1000 * trials * end for end in first["rewards"])
        total = min(max(sum(run.total_after - run.total_before for run in runs), low), high)
        merged.repeats += max(
            0, sum(run.trials for source in having for run in source.runs[behaviour]) - trials
        )
        tallies[behaviour] = {"tries": trials, "trials": trials, "total": total, "own": [], **known}
        tallies[behaviour]["origins"] = [word for run in _shortened(runs) for word in run]
    for source in sources:
        # A policy's own state says more than its tallies, so one that has seen every trial stays as it is.
        sizes = {behaviour: sum(run.trials for run in runs) for behaviour, runs in source.runs.items()}
        is_whole = sizes == {behaviour: it["trials"] for behaviour, it in tallies.items()}
        if (
            is_whole
            and sizes.keys() == source.state["behaviours"].keys()
            and _same_policy(source.state, first)
        ):
            whole = deepcopy(source.state)
            for behaviour, tally in whole["behaviours"].items():
                tally |= codes[behaviour] | {"origins": tallies[behaviour]["origins"]}
            return whole
    state = first | {"behaviours": tallies}
    if first["policy"] == Contextual.__name__ and "own" not in first["settings"]:
        _learn_rules(name, state, sources, merged.notes)
    elif first["policy"] != "AdaptiveUCB":  # whose shared words measure the noise, and decide nothing
        with suppress(TropismError):
            if fresh := rebuild(first["policy"], first["settings"], len(tallies), first["rewards"]):
                state["shared"] = first["shared"][:2] + fresh.dump()[0][2:]
    return state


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
                source.runs[behaviour] = [Run(*words[at : at + RUN]) for at in range(0, len(words), RUN)]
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


def _unite(behaviour: str, sources: list[_Source]) -> list[Run]:
    """Of trials whose origins were let go, only those count that cannot be in another file."""
    lists = [source.runs[behaviour] for source in sources]
    folds = [run for runs in lists for run in runs if run.origin <= FOLDED]
    united = [fold := max(folds, key=lambda run: run.trials)] if folds else []
    for source, runs in zip(sources, lists, strict=True):
        if folds and fold not in runs:
            runs = runs[_folded_part(runs, fold) :]
        before = sum(run.trials for run in united)
        united = _joined(united + [run for run in runs if run.origin > COPIES])
        source.new[behaviour] = sum(run.trials for run in united) - before
    return max([united, *lists], key=lambda runs: sum(run.trials for run in runs))


def _folded_part(runs: list[Run], fold: Run) -> int:
    """How many of the first `runs` another file has folded into one."""
    return next((at + 1 for at, run in enumerate(runs) if run.origin == FOLDED - fold.origin), 0)


def _joined(runs: list[Run]) -> list[Run]:
    """The same trials, each once, with the origins in their order."""
    by_origin: dict[int, list[Run]] = defaultdict(list)
    for run in runs:
        by_origin[run.origin].append(run)
    joined: list[Run] = []
    for first, *rest in map(sorted, by_origin.values()):
        joined.append(first)
        for run in rest:
            if run.count_before > joined[-1].count_after:
                joined.append(run)
            elif run.count_after > joined[-1].count_after:
                joined[-1] = joined[-1]._replace(count_after=run.count_after, total_after=run.total_after)
    return joined


def _shortened(runs: list[Run]) -> list[Run]:
    if len(runs) <= _MOST_RUNS:
        return runs
    old, kept = runs[: 1 - _MOST_RUNS], runs[1 - _MOST_RUNS :]
    total = sum(run.total_after - run.total_before for run in old)
    return [Run(FOLDED - max(0, old[-1].origin), 0, 0, sum(run.trials for run in old), total), *kept]


def _learn_rules(name: str, state: Fields, sources: list[_Source], notes: list[str]) -> None:
    """Give `state` a Contextual that goes by a fair sample of all the sources' trials."""
    examples: dict[str, list[_Example]] = defaultdict(list)
    for source in sources:
        if not (_same_clues(source.state, state) and source.state["policy"] == state["policy"]):
            notes.append(
                f"{source.name}, state {name!r}: its clues or policy differ, "
                "so its trials count in the means and not in the rules"
            )
            continue
        for behaviour, theirs in _remembered(source).items():
            # They bear no origin, so those that look like none seen before are taken for the new ones.
            seen = Counter(examples[behaviour])
            unseen = Counter(theirs) - seen
            likeliest = [*unseen.elements(), *(Counter(theirs) - unseen).elements()]
            examples[behaviour] += likeliest[: source.new.get(behaviour, 0)]
    names = sorted(state["behaviours"], key=lambda behaviour: -len(examples[behaviour]))[:_MOST_ARMS]
    if not names:
        return
    shuffle = random.Random(0).shuffle
    for behaviour in names:
        shuffle(examples[behaviour])
    turns = zip_longest(*([(arm, *it) for it in examples[behaviour]] for arm, behaviour in enumerate(names)))
    sample = [trial for turn in turns for trial in turn if trial][:_WINDOW]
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
