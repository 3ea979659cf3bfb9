"""UCB1 (Auer, Cesa-Bianchi and Fischer, 2002), tuned to the limit of the Pico.

A call costs as much there as a pass over ten arms, so the usual `select` makes none, and brings its
square roots up to date by Newton's method from their last values.
"""

from tropism.native import const, micropython, ptr32
from tropism.policies._base import count_try
from tropism.policies.greedy import Greedy

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.policies.greedy import Initial

_GAIN = const(3)  # the square of: the range times `scale`, in 2**12 levels
_BREADTH = const(4)  # sqrt(2 ln n), in 1/2**12
_OCTAVE = const(5)  # log2 n, rounded down
_LOOKING = const(6)  # 1 while `select` is only to bring the bonuses up to date, and return the width
_LAST = const(7)  # the row last selected
_PLAYED = const(8)  # n after that. While n is unchanged, no other row's _REACH is out of date
_END = const(12)
_SPAN = const(13)
_PLAYS = const(15)
_OWED = const(16)
_CHANCE = const(19)
_ROWS = const(22)
_TRIES = const(0)
_SCORE = const(4)
_REACH = const(5)  # sqrt(_GAIN / tries)
_ROW = const(16)
_ROW_BITS = const(4)
_CAP = const(1 << 29)
_NEVER = const(_CAP + 1)
_CERTAIN = const(10000)
_MILLION = const(1000000)
_FIRST = const(27111)  # tropism.rng's multiplier
_LN_4 = const(23258160)  # in 1/2**24


class UCB1(Greedy):
    """Plays the highest estimate + scale * range * sqrt(2 ln n / n_j), where arm j has n_j of n tries."""

    # Viper code that names a global pays 1 us on every call, so the rare paths go through the class.
    _select_untried = Greedy.select
    _count_try = staticmethod(count_try)

    def __init__(
        self,
        arms: int,
        rewards: "Sequence[int]" = (0, 1000),
        seed: int = 0,
        *,
        scale: float = 1,
        initial: "Initial" = None,
        step: "float | None" = None,
    ) -> None:
        from tropism.policies._parameters import number

        super().__init__(arms, rewards, seed, initial=initial, step=step)
        reach = self.words[_SPAN] * number(self, "scale", scale, _MILLION, 0, 2 * _MILLION) // _MILLION
        self.words[_GAIN] = reach * reach >> 24
        self._refresh()

    @micropython.viper
    def select(self) -> int:
        words = ptr32(self.words)
        row = _ROWS
        if words[_OWED] and words[_LOOKING] == 0:
            return int(self._select_untried())
        plays = words[_PLAYS]

        # The part of the bonus that all arms share.
        width = 0
        if plays > 1:
            octave = words[_OCTAVE]
            while plays >> octave > 1:
                octave += 1
                words[_OCTAVE] = octave
            # With n = x 2**octave, ln x = 2 (z + z**3 / 3 + z**5 / 5 + ...) for z = (x - 1) / (x + 1).
            z = plays << 29 - octave >> 15
            z = (z - 0x4000 << 16) // (z + 0x4000)
            square = z * z >> 16
            square = octave * _LN_4 + (z << 10) + (z * (square * (21845 + (square * 7 >> 5)) >> 16) >> 6)
            width = words[_BREADTH]
            width = width + square // width >> 1
            while width * width > square:
                width = width + square // width >> 1
            words[_BREADTH] = width

        # Each arm's own part. Usually only the last arm's has changed.
        if plays == words[_PLAYED]:
            row = words[_LAST]
            end = row + 1
        else:
            end = words[_END]
        while row < end:
            tries = words[row + _TRIES]
            square = words[_GAIN] // (tries if tries else 1)
            reach = words[row + _REACH]
            while reach * reach > square:
                reach = reach + square // reach >> 1
            words[row + _REACH] = reach
            row += _ROW
        if words[_LOOKING]:
            return width

        # Counting down to zero spares a comparison per arm.
        row = words[_END] - _ROWS
        top = ties = chosen = 0
        while row:
            row -= _ROW
            index = words[row + (_ROWS + _REACH)] * width + words[row + (_ROWS + _SCORE)]
            if index >= top:
                ties = 1 if index > top else ties + 1
                top = index
                chosen = row

        row = _ROWS + chosen
        if ties == 1:
            words[_CHANCE] = _CERTAIN
        else:
            words[_CHANCE] = _CERTAIN // ties
            # Rewards of all or nothing tie often. One step of half the generator is enough to settle it.
            words[0] = _FIRST * (words[0] & 0x7FFF) + (words[0] >> 15)
            ties = words[0] % ties
            while ties:
                row += _ROW
                if words[row + _SCORE] + words[row + _REACH] * width == top:
                    ties -= 1
        tries = words[row + _TRIES]
        if tries == 0 or plays == _CAP:
            words[_PLAYED] = _NEVER
            return int(self._count_try(words, row))
        words[row + _TRIES] = tries + 1
        words[_PLAYS] = words[_PLAYED] = plays + 1
        words[_LAST] = row
        return row - _ROWS >> _ROW_BITS

    def bonus(self, arm: int) -> "int | None":
        words, row = self.words, self._row(arm)
        words[_LOOKING] = 1
        width = UCB1.select(self)
        words[_LOOKING] = 0
        return self._fine(words[row + _REACH] * width)

    def _refresh(self) -> None:
        super()._refresh()
        words = self.words
        words[_OCTAVE], words[_BREADTH], words[_PLAYED] = 0, 0x4000, _NEVER
        for row in range(_ROWS, words[_END], _ROW):
            words[row + _REACH] = 0x7FFF
