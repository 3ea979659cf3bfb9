"""The trials of one behaviour that several memories hold between them, never counting one twice.

The runs of one file are distinct trials. Those of two files are, unless their origins meet.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from tropism.storage.origins import LAST_ORIGIN, RUN, UNTRACED, span


class Run(NamedTuple):
    """Or a fold: see `tropism.storage.origins`."""

    origin: int
    count_before: int
    total_before: int
    trials: int
    total: int

    @property
    def is_fold(self) -> bool:
        return self.origin < 0

    @property
    def count_after(self) -> int:
        return self.count_before + self.trials

    @property
    def is_anyones(self) -> bool:
        return self.is_fold and span(self)[1] == LAST_ORIGIN

    @property
    def is_untraced(self) -> bool:
        return span(self)[0] == UNTRACED

    def may_repeat(self, other: "Run") -> bool:
        """In a way that cannot be worked out, as it can for two runs of one origin."""
        (first, last), (other_first, other_last) = span(self), span(other)
        return (self.is_fold or other.is_fold) and first <= other_last and other_first <= last


def runs_in(words: Sequence[int]) -> list[Run]:
    return [Run(*words[at : at + RUN]) for at in range(0, len(words), RUN)]


def size(runs: Iterable[Run]) -> tuple[int, int]:
    """The count and the total of the trials."""
    trials = total = 0
    for run in runs:
        trials, total = trials + run.trials, total + run.total
    return trials, total


def unite(files: Sequence[set[Run]], unrelated: bool) -> list[Run]:
    """As many trials as are sure to be distinct. With `unrelated`, untraced ones are taken to be so."""
    granted = {run for runs in files for run in runs if unrelated and run.is_untraced}
    vague = [frozenset(run for run in runs if run.is_anyones) - granted for runs in files]
    traced = [runs - folds - granted for runs, folds in zip(files, vague, strict=True)]
    # A fold that may hold anyone's trials goes only with the runs of the files that have it.
    choices = (
        [*folds, *_joined(_gather(runs for runs, own in zip(traced, vague, strict=True) if folds <= own))]
        for folds in dict.fromkeys([frozenset(), *vague])
    )
    return sorted([*granted, *max(choices, key=lambda runs: size(runs)[0])])


def in_doubt(files: Sequence[set[Run]], united: list[Run]) -> list[list[Run]]:
    """Of each file, the runs that were left out though the files do not show them to be repeats."""
    kept, doubts = set(united), []
    has_folds = any(run.is_fold for runs in files for run in runs)
    for runs in files:
        doubts.append(doubtful := list[Run]())
        for left_out, rivals in _clashes(runs - kept, kept - runs) if has_folds else ():
            was_folded = any(run.is_fold and not run.is_untraced for run in left_out + rivals)
            if not (was_folded and size(left_out) == size(rivals)):
                doubtful += [run for run in left_out if not _is_within(run, rivals)]
    return doubts


def count_new(files: Iterable[set[Run]]) -> Iterator[int]:
    """About how many trials each file adds to those before it."""
    reached: dict[int, int] = {}
    for runs in files:
        new = 0
        for run in sorted(runs):
            new += min(run.trials, max(0, run.count_after - reached.get(run.origin, -1)))
            reached[run.origin] = max(run.count_after, reached.get(run.origin, 0))
        yield new


def _gather(files: Iterable[set[Run]]) -> set[Run]:
    """Runs of which none may repeat another. Where two files clash, the one with more trials there wins."""
    held, folds = set[Run](), set[Run]()
    for runs in files:
        own_folds = {run for run in runs if run.is_fold}
        clashes = list(_clashes(held - runs, runs - held)) if own_folds != folds else []
        held |= runs
        for one, other in clashes:
            held -= {*one, *other}
            held.update(max(_with(one, other), _with(other, one), key=lambda it: size(_joined(it))[0]))
        folds = (folds | own_folds) & held
    return held


def _clashes(one: set[Run], other: set[Run]) -> Iterator[tuple[list[Run], list[Run]]]:
    """The runs of each side, for each stretch of origins that both have a part in."""
    sides: tuple[list[Run], list[Run]] = [], []
    reach = UNTRACED
    for (first, last), run in sorted((span(run), run) for run in one | other) if one and other else ():
        if first > reach:
            if all(sides):
                yield sides
            sides = [], []
        sides[run in other].append(run)
        reach = max(reach, last)
    if all(sides):
        yield sides


def _with(runs: list[Run], more: list[Run]) -> list[Run]:
    folds = [run for run in runs if run.is_fold]
    return runs + [it for it in more if not any(map(it.may_repeat, runs if it.is_fold else folds))]


def _is_within(run: Run, runs: Collection[Run]) -> bool:
    return any(
        it.origin == run.origin and it.count_before <= run.count_before and run.count_after <= it.count_after
        for it in runs
    )


def _joined(runs: Iterable[Run]) -> list[Run]:
    """The same trials, with those runs made one that have one origin and touch."""
    joined: list[Run] = []
    for run in sorted(runs):
        last = joined[-1] if joined else run
        if not joined or run.is_fold or run.origin != last.origin or run.count_before > last.count_after:
            joined.append(run)
        elif run.count_after > last.count_after:
            total = run.total_before + run.total - last.total_before
            joined[-1] = last._replace(trials=run.count_after - last.count_before, total=total)
    return joined
