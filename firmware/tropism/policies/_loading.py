"""Checks what a policy once dumped, and puts it back. Only start-up needs this, so a board unloads it."""

from tropism.native import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.native import ptr32

    # The place of each saved word and its largest value: those of the header, then those of a row.
    Saved = tuple[tuple[tuple[int, int], ...], tuple[tuple[int, int], ...]]
    Rows = Sequence[Sequence[int] | None]

_ROUND = const(2)
_END = const(12)
_SHIFT = const(14)
_ROWS = const(22)
_TRIES = const(0)
_COUNT = const(1)
_MEAN = const(2)
_REST = const(3)
_ROW = const(16)
_CAP = const(1 << 29)


def load(
    words: "ptr32", layout: "Saved", rewards: "Sequence[int]", shared: "Sequence[int] | None", rows: "Rows"
) -> "list[int]":
    """Fill `words`, or raise ValueError and change nothing. Returns the rows that have only their tallies."""
    header, columns = layout
    if shared is not None:
        _check_words(shared, header)
        check("generator", min(shared[:2]), 1, max(shared[:2]))
    if _ROWS + len(rows) * _ROW != words[_END]:
        raise ValueError("%d saved rows cannot serve %d arms" % (len(rows), (words[_END] - _ROWS) // _ROW))
    for saved in rows:
        if saved is not None:
            _check_row(saved, columns, rewards)

    first_round = words[_ROUND]
    for (place, _), word in zip(header, shared or ()):
        words[place] = word
    words[_ROUND] |= first_round
    tallies_only = []
    for arm, saved in enumerate(rows):
        if saved is None:
            saved = (0, 0, 0)
            # Among arms with a past, a new one could otherwise wait for ever.
            if any(rows):
                words[_ROUND] = 1
        row = _ROWS + arm * _ROW
        words[row + _TRIES], words[row + _COUNT] = saved[:2]
        levels = saved[2] - saved[1] * rewards[0] * 1000 << words[_SHIFT]
        words[row + _MEAN], words[row + _REST] = divmod(levels, saved[1] or 1)
        for (column, _), word in zip(columns, saved[3:]):
            words[row + column] = word
        if len(saved) == 3:
            tallies_only.append(row)
    return tallies_only


def check(name: str, word: object, low: int, high: int) -> None:
    if not isinstance(word, int) or not low <= word <= high:
        raise ValueError("a saved %s must be a whole number from %d to %d" % (name, low, high))


def _check_row(
    saved: "Sequence[int]", columns: "Sequence[tuple[int, int]]", rewards: "Sequence[int]"
) -> None:
    if not isinstance(saved, (list, tuple)) or len(saved) < 3:
        raise ValueError("a saved row must start with tries, count and total")
    tries, count, total = saved[:3]
    check("number of tries", tries, 0, _CAP)
    check("count", count, 0, tries)
    check("total", total, count * rewards[0] * 1000, count * rewards[1] * 1000)
    if len(saved) > 3:
        _check_words(saved[3:], columns)


def _check_words(saved: "Sequence[int]", limits: "Sequence[tuple[int, int]]") -> None:
    if not isinstance(saved, (list, tuple)) or len(saved) != len(limits):
        raise ValueError("the saved words are not this policy's")
    for word, (_, limit) in zip(saved, limits):
        check("word", word, 0, limit)
