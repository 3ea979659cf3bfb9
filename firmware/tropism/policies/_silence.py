"""What it means when an arm goes unanswered while others are rewarded."""

from tropism.native import const, ptr32

_END = const(12)
_ROWS = const(22)
_TRIES = const(0)
_COUNT = const(1)
_SILENT = const(12)  # tries since the arm's last reward
_IGNORED = const(13)  # the rewards that those would have had from a teacher who cared, less _GRACE
_ROW = const(16)
_GRACE = const(3)


def hear(words: ptr32, answered: int) -> int:
    """Note a reward for the arm in row `answered`. Returns 0 if no arm is left unanswered.

    Silence counts only now, when the teacher is known to be there.
    """
    words[answered + _SILENT] = 0
    words[answered + _IGNORED] = 0
    tries_an_answer = (words[answered + _TRIES] + 1) // words[answered + _COUNT]
    row = _ROWS
    silence = 0
    while row < words[_END]:
        ignored = words[row + _SILENT] // tries_an_answer - _GRACE
        if ignored > words[row + _IGNORED]:
            words[row + _IGNORED] = ignored
        silence |= words[row + _SILENT] | words[row + _IGNORED]
        row += _ROW
    return silence
