"""The trials that `Contextual` remembers: the last 256, in order of each clue, with their sums.

A trial is a slot in a ring. It has an arm, and a value from 0 to 2**30 - 1 in each column: first the
clues, then the reward. Each column has a frame, a centre and a shift, which scales its usual values to
at most _FULL either way. Everything else follows exactly from the trials and the frames.
"""

from array import array

from tropism.native import const, micropython, ptr32
from tropism.native import ptr32 as ptr8

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

_SLOTS = const(256)
_FULL = const(1023)
_ROOMY = const(700)  # what a new frame scales the usual values to, at most
_CRAMPED = const(128)
_FINEST = const(9)  # a frame holds its shift plus this. Only a clue's shift is ever negative
_COARSEST = const(_FINEST + 16)  # of the rewards
_ZERO = const(1 << 28)  # added to a sum that may be negative
_ONE_TRIAL = const(1 << 20)  # a cell holds trials * this + the sum of their (scaled reward + _FULL)


def zeros(length: int) -> ptr32:
    return ptr32(array("i", bytes(4 * length)))


@micropython.viper
def scaled(value: int, frames: ptr32, column: int) -> int:
    away = value - frames[2 * column]
    shift = frames[2 * column + 1] - _FINEST
    if shift >= 0:
        away >>= shift
    elif 0 - _FULL < away < _FULL:
        away <<= 0 - shift
    return _FULL if away > _FULL else 0 - _FULL if away < 0 - _FULL else away


class Window:
    """`sums` has a square for each arm, whose rows and columns stand for 1, each clue and the reward.

    On and above its diagonal are the sums of their products, scaled. Below it, for each two clues, is the
    cell of the trials in which just one of them was under its centre.
    """

    def __init__(self, arms: int, clues: int) -> None:
        self.arms, self.clues = arms, clues
        self.count = self._next = 0
        self.arm_of = ptr8(bytearray(_SLOTS))
        self.values = zeros((clues + 1) * _SLOTS)
        self.order = ptr8(bytearray((clues + 1) * _SLOTS))
        self.frames = zeros(2 * (clues + 1))
        self.sums = zeros(arms * (clues + 2) ** 2)
        self._terms = zeros(clues + 2)
        self._recount()

    def add(self, arm: int, values: ptr32) -> None:
        """Remember a trial, in place of the oldest if need be."""
        growing = self.count < _SLOTS
        if not growing:
            self._tally(self._next, -1)
        slot = self.insert(arm, values)
        if (growing and not self.count & self.count - 1) or not self._frames_fit():
            self.reframe()
        else:
            self._tally(slot, 1)

    def insert(self, arm: int, values: ptr32) -> int:
        """`add`, but the sums are left to `restore`. Returns the slot."""
        slot = self._next
        self.arm_of[slot] = arm
        for column in range(self.clues + 1):
            self._place(column, slot, values[column])
        self._next = (slot + 1) % _SLOTS
        self.count = min(self.count + 1, _SLOTS)
        return slot

    def slot(self, age: int) -> int:
        """Of the trial that has `age` newer ones."""
        return (self._next - 1 - age) % _SLOTS

    def keep(self, count: int) -> None:
        """Forget all but the newest trials."""
        self._thin(count)
        self.count = min(count, self.count)
        self.reframe()

    def halve(self, clue: int) -> None:
        """Make room for larger readings: bring every value of `clue` halfway to the middle."""
        for place in range(clue * _SLOTS, (clue + 1) * _SLOTS):
            self.values[place] = (self.values[place] >> 1) + (1 << 28)
        self.reframe()

    def nth(self, column: int, position: int) -> int:
        """The value at a position in the column's order."""
        return self.values[column * _SLOTS + self.order[column * _SLOTS + position]]

    def middle(self, clue: int) -> int:
        """The median, raised if need be so that some trial is under it."""
        return max(self.nth(clue, self.count >> 1), self.nth(clue, 0) + 1)

    def usual_span(self, clue: int) -> int:
        return self.nth(clue, self.count - 1 - (self.count >> 4)) - self.nth(clue, self.count >> 4)

    def trials_of(self, arm: int) -> int:
        return self.sums[arm * (self.clues + 2) * (self.clues + 2)] - _ZERO

    def only_failed(self, arm: int) -> bool:
        """Whether each of the arm's rewards is the lowest of all."""
        total = self.sums[(arm * (self.clues + 2) + 1) * (self.clues + 2) - 1] - _ZERO
        return total == self.trials_of(arm) * scaled(self.nth(self.clues, 0), self.frames, self.clues)

    def restore(self, frames: "Sequence[int]") -> None:
        """Finish a series of `insert`s, with these frames if they serve."""
        for place, word in enumerate(frames):
            self.frames[place] = word
        if self.count and _FINEST <= frames[-1] <= _COARSEST and self._frames_fit():
            self._recount()
        else:
            self.reframe()

    def reframe(self) -> None:
        for column in range(self.clues + 1 if self.count else 0):
            if column < self.clues:
                centre, shift = self.middle(column), 0
            else:
                centre, shift = self.nth(column, 0) + self.nth(column, self.count - 1) >> 1, _FINEST
            self.frames[2 * column], self.frames[2 * column + 1] = centre, shift
            while self._reach(column) > _ROOMY:
                self.frames[2 * column + 1] += 1
        self._recount()

    def _recount(self) -> None:
        side = self.clues + 2
        for place in range(self.arms * side * side):
            self.sums[place] = _ZERO if place // side % side <= place % side else 0
        for age in range(self.count):
            self._tally(self.slot(age), 1)

    @micropython.viper
    def under(self, column: int, value: int) -> int:
        """How many trials are under `value`."""
        values, order = ptr32(self.values), ptr8(self.order)
        start = column * _SLOTS
        low = 0
        high = int(self.count)
        while low < high:
            middle = low + high >> 1
            if values[start + order[start + middle]] < value:
                low = middle + 1
            else:
                high = middle
        return low

    @micropython.viper
    def variance(self, column: int) -> int:
        """Of a column's scaled values, over all arms."""
        sums = ptr32(self.sums)
        count = int(self.count)
        side = int(self.clues) + 2
        total = squares = 0
        for arm in range(int(self.arms)):
            total += sums[arm * side * side + column + 1] - _ZERO
            squares += sums[arm * side * side + (column + 1) * (side + 1)] - _ZERO
        mean = total * 16 // count
        variance = squares // count - (mean * mean >> 8)
        return variance if variance > 0 else 0

    @micropython.viper
    def _reach(self, column: int) -> int:
        """How far the usual values are from the centre, scaled. Every reward is usual."""
        values, order, frames = ptr32(self.values), ptr8(self.order), ptr32(self.frames)
        start = column * _SLOTS
        count = int(self.count)
        strays = count >> 4 if column < int(self.clues) else 0
        low = 0 - int(scaled(values[start + order[start + strays]], frames, column))
        high = int(scaled(values[start + order[start + count - 1 - strays]], frames, column))
        return low if low > high else high

    @micropython.viper
    def _frames_fit(self) -> int:
        values, order, frames = ptr32(self.values), ptr8(self.order), ptr32(self.frames)
        count = int(self.count)
        clues = int(self.clues)
        for column in range(clues + 1):
            start = column * _SLOTS
            reach = int(self._reach(column))
            finest = 0 if column < clues else _FINEST
            if reach == _FULL or (reach < _CRAMPED and frames[2 * column + 1] > finest):
                return 0
            low = values[start + order[start + (count >> 2)]]
            high = values[start + order[start + count - 1 - (count >> 2)]]
            if column < clues and (frames[2 * column] < low or frames[2 * column] - 1 > high):
                return 0
        return 1

    @micropython.viper
    def _place(self, column: int, slot: int, value: int) -> object:
        """Give a slot its value, and move it to its position in the order."""
        values, order = ptr32(self.values), ptr8(self.order)
        start = column * _SLOTS
        at = end = start + int(self.count)
        if end - start == _SLOTS:
            end -= 1
            at = start + int(self.under(column, values[start + slot]))
            while order[at] != slot:
                at += 1
        values[start + slot] = value
        while at > start and values[start + order[at - 1]] > value:
            order[at] = order[at - 1]
            at -= 1
        while at < end and values[start + order[at + 1]] < value:
            order[at] = order[at + 1]
            at += 1
        order[at] = slot
        return None

    @micropython.viper
    def _thin(self, count: int) -> object:
        order = ptr8(self.order)
        newest = int(self._next) + _SLOTS - 1
        for column in range(int(self.clues) + 1):
            kept = start = column * _SLOTS
            for at in range(start, start + int(self.count)):
                if newest - order[at] & _SLOTS - 1 < count:
                    order[kept] = order[at]
                    kept += 1
        return None

    @micropython.viper
    def _tally(self, slot: int, sign: int) -> object:
        """Put a trial into its arm's sums, or take it out."""
        values, sums, terms = ptr32(self.values), ptr32(self.sums), ptr32(self._terms)
        frames = self.frames
        last = int(self.clues) + 1
        terms[0] = _FULL + 1
        for column in range(last):
            terms[column + 1] = _FULL + int(scaled(values[column * _SLOTS + slot], frames, column))
        row = ptr8(self.arm_of)[slot] * (last + 1) * (last + 1)
        for one in range(last + 1):
            term = terms[one] - _FULL
            for other in range(one, last + 1):
                sums[row + other] += sign * term * (terms[other] - _FULL)
            for other in range(1, one if one < last else 0):
                if term ^ terms[other] - _FULL < 0:
                    sums[row + other] += sign * (_ONE_TRIAL + terms[last])
            row += last + 1
        return None
