"""Each arm's rewards along one clue, in bins, and what they say if means wander from bin to bin.

With one bin that is a model in which the clue does not matter, with two a step, and with more a curve.
Means are in sixteenths of a scaled reward, and certainties in 1/256 of a trial. Evidence is the
logarithm of how much likelier the rewards are than with one bin, in sixteenths of a bit.
"""

from tropism.native import const, micropython, ptr32
from tropism.native import ptr32 as ptr8
from tropism.policies._window import Window, zeros

_SLOTS = const(256)
_FULL = const(1023)
_FINEST = const(9)
_ONE_TRIAL = const(1 << 20)
_TRIALS = const(20)  # a cell's shift to its number of trials
_SUM = const(_ONE_TRIAL - 1)

# A bin.
_END = const(0)  # the position in the clue's order at which the next bin starts
_EDGE = const(1)  # the least value that belongs to the next bin
_CELLS = const(2)  # one for each arm, and one for the trials that are left out


class Profile:
    def __init__(self, window: Window, most_bins: int) -> None:
        self.window = window
        self.most_bins = self.bins = most_bins
        self.width = _CELLS + window.arms + 1
        self.table = zeros(most_bins * self.width)
        self.clue = self.first = self.evidence = 0

    def edge(self) -> int:
        return self.table[_EDGE]

    def fill(self, arm_of: ptr8, clue: int, first: int, last: int, bins: int) -> None:
        """Share out the trials from position `first` up to `last` of the clue's order. Equals stay together."""
        self.clue, self.first = clue, first
        self.bins = self._fill(arm_of, last, (last - first + bins - 1) // bins)

    @micropython.viper
    def _fill(self, arm_of: ptr8, last: int, size: int) -> int:
        window = self.window
        order = ptr8(window.order)
        values, table, frames = ptr32(window.values), ptr32(self.table), ptr32(window.frames)
        clue = int(self.clue)
        width = int(self.width)
        most_bins = int(self.most_bins)
        rewards = int(window.clues)
        shift = frames[2 * rewards + 1] - _FINEST
        bottom = frames[2 * rewards] - (_FULL << shift)
        rewards *= _SLOTS
        start = clue * _SLOTS
        at = start + int(self.first)
        last += start
        bins = 0
        while at < last:
            row = bins * width
            bins += 1
            end = at + size
            if end >= last or bins == most_bins:
                end = last
            elif values[start + order[end]] == values[start + order[end - 1]]:
                value = values[start + order[end]]
                end = start + int(window.under(clue, value))
                if end == at:
                    end = start + int(window.under(clue, value + 1))
            table[row + _END] = end - start
            if end < last:
                value = values[start + order[end]]
                table[row + _EDGE] = value - (value - values[start + order[end - 1]] >> 1)
            cells = row + _CELLS
            row += width
            while row > cells:
                row -= 1
                table[row] = 0
            while at < end:
                slot = order[at]
                table[cells + arm_of[slot]] += (values[rewards + slot] - bottom >> shift) + _ONE_TRIAL
                at += 1
        return bins

    @micropython.viper
    def weigh(self, totals: ptr32, pull: int, unit: int) -> int:
        """The evidence. `totals` is a table of one bin, and `unit` the squared error that costs 1."""
        table = ptr32(self.table)
        width = int(self.width)
        end = int(self.bins) * width
        stiffness = pull * (int(self.bins) - 1) * 2 // 3
        explained = halvings = 0
        odds = 0x4000
        for column in range(_CELLS, width - 1):
            trials = totals[column] >> _TRIALS
            if trials < 2:
                continue
            overall = ((totals[column] & _SUM) << 4) // trials
            odds *= trials
            while odds >= 0x8000:
                odds >>= 1
                halvings -= 1
            certainty = belief = gap = 0
            at = column
            while at < end:
                gap += 1
                trials = table[at] >> _TRIALS
                if trials:
                    mean = ((table[at] & _SUM) << 4) // trials
                    miss = mean - overall >> 2
                    explained += (miss * miss >> 4) * trials
                    if certainty:
                        # One step of a Kalman filter. `kept` is the old belief's share, in 1/4096.
                        certainty = (certainty * stiffness - 1) // (certainty * gap + stiffness) + 1
                        kept = (certainty << 12) // (certainty + (trials << 8)) + 1
                        miss = mean - belief
                        belief = mean - (miss * kept >> 12)
                        miss = (miss if miss > 0 else 0 - miss) + 8 >> 4
                        explained -= (miss * trials * kept >> 7) * miss >> 5
                    else:
                        kept = 4096 // trials
                        belief = mean
                    certainty += trials << 8
                    gap = 0
                    odds = odds * kept >> 12
                    while odds < 0x4000:
                        odds <<= 1
                        halvings += 1
                at += width
        return explained // unit - 8 * halvings + (odds - 0x4000 >> 11)

    @micropython.viper
    def predict(self, value: int, pull: int, usual: int, weight: int, beliefs: ptr32) -> object:
        """Add each arm's mean and variance at `value`, times `weight`. Means lean to `usual` by `pull`."""
        table = ptr32(self.table)
        width = int(self.width)
        last = (int(self.bins) - 1) * width
        stiffness = pull * (int(self.bins) - 1) * 2 // 3
        here = 0
        while here < last and value >= table[here + _EDGE]:
            here += width
        for arm in range(width - 1 - _CELLS):
            joint_certainty = pull
            joint = usual
            # Filter up to this bin and through it, then down to it.
            for downwards in range(2):
                row = last if downwards else 0
                certainty = belief = 0
                while row > here if downwards else row <= here:
                    cell = table[row + _CELLS + arm]
                    if cell:
                        trials = cell >> _TRIALS
                        certainty += trials << 8
                        belief += (((cell & _SUM) << 4) // trials - belief) * ((trials << 20) // certainty) >> 12
                    if certainty and row != here:
                        certainty = certainty * stiffness // (certainty + stiffness)
                    row += 0 - width if downwards else width
                joint_certainty += certainty
                joint += (belief - joint) * ((certainty << 12) // joint_certainty) >> 12
            beliefs[2 * arm] += joint * weight
            beliefs[2 * arm + 1] += (1 << 20) // joint_certainty * weight
        return None

    @micropython.viper
    def offer_step(self, totals: ptr32, pull: int, record: int, step: ptr32) -> int:
        """The squared error that the best step between these bins explains, or `record` if that is more.

        A step that breaks the record is written to `step`, the table of a profile with two bins, along with
        the stretch of positions in which `sharpen` is to finish it.
        """
        table = ptr32(self.table)
        width = int(self.width)
        last = (int(self.bins) - 1) * width
        sums = width + _CELLS
        for arm in range(width - 1 - _CELLS):
            step[sums + arm] = 0
        row = 0
        while row < last:
            explained = 0
            for arm in range(width - 1 - _CELLS):
                cell = step[sums + arm] + table[row + _CELLS + arm]
                step[sums + arm] = cell
                under = cell >> _TRIALS
                trials = totals[_CELLS + arm] >> _TRIALS
                balance = under * (trials - under)
                if balance:
                    lean = (cell & _SUM) * trials - (totals[_CELLS + arm] & _SUM) * under
                    lean = lean if lean > 0 else 0 - lean
                    explained += lean // trials * (lean // (balance + (pull * trials >> 8)))
            if explained > record:
                record = explained
                for arm in range(width - 1 - _CELLS):
                    step[_CELLS + arm] = step[sums + arm]
                step[_END] = table[row + _END]
                step[width + _EDGE] = table[row - width + _END] if row else int(self.first)
                step[width + _END] = table[row + width + _END]
            row += width
        return record

    @micropython.viper
    def sharpen(self, arm_of: ptr8, totals: ptr32) -> object:
        """Move a step to the likeliest gap between two trials, within the two bins that it was found between."""
        window = self.window
        values, frames, order = ptr32(window.values), ptr32(window.frames), ptr8(window.order)
        table = ptr32(self.table)
        width = int(self.width)
        arms = width - 1 - _CELLS
        rewards = int(window.clues)
        shift = frames[2 * rewards + 1] - _FINEST
        bottom = frames[2 * rewards] - (_FULL << shift)
        rewards *= _SLOTS
        start = int(self.clue) * _SLOTS
        # For now the second bin holds each arm's two means.
        for column in range(_CELLS, _CELLS + arms):
            under = table[column]
            over = totals[column] - under
            table[width + column] = 0
            if under and over:
                table[width + column] = (under & _SUM) // (under >> _TRIALS) << 12 | (over & _SUM) // (over >> _TRIALS)
        table[width + _CELLS + arms] = 0

        chosen = found = start + table[_END]
        gain = 0
        most = 0 - (1 << 29)
        for at in range(start + table[width + _EDGE] + 1, start + table[width + _END]):
            slot = order[at - 1]
            under = table[width + _CELLS + arm_of[slot]] >> 12
            over = table[width + _CELLS + arm_of[slot]] & 0xFFF
            gain += (under - over) * (2 * (values[rewards + slot] - bottom >> shift) - under - over) >> 2
            if gain > most and values[start + order[at]] > values[start + slot]:
                most = gain
                chosen = at
        sign = 1 if chosen > found else -1
        for at in range(found if chosen > found else chosen, chosen if chosen > found else found):
            slot = order[at]
            if arm_of[slot] < arms:
                table[_CELLS + arm_of[slot]] += sign * ((values[rewards + slot] - bottom >> shift) + _ONE_TRIAL)
        value = values[start + order[chosen]]
        table[_EDGE] = value - (value - values[start + order[chosen - 1]] >> 1)
        for column in range(_CELLS, _CELLS + arms):
            table[width + column] = totals[column] - table[column]
        return None

    @micropython.viper
    def pair(self, one: int, other: int, totals: ptr32) -> object:
        """Make two bins: the trials in which just one of two clues was under its centre, and the rest."""
        table, sums = ptr32(self.table), ptr32(self.window.sums)
        width = int(self.width)
        side = int(self.window.clues) + 2
        for arm in range(width - 1 - _CELLS):
            table[_CELLS + arm] = sums[(arm * side + one + 1) * side + other + 1]
            table[width + _CELLS + arm] = totals[_CELLS + arm] - table[_CELLS + arm]
        return None

    @micropython.viper
    def total(self, other: object) -> int:
        """Make one bin of all of another profile's. Returns the mean of all arms."""
        table, parts = ptr32(self.table), ptr32(other.table)  # type: ignore[attr-defined]
        width = int(self.width)
        end = int(other.bins) * width  # type: ignore[attr-defined]
        everything = 0
        for column in range(_CELLS, width - 1):
            cell = 0
            at = column
            while at < end:
                cell += parts[at]
                at += width
            table[column] = cell
            everything += cell
        return ((everything & _SUM) << 4) // (everything >> _TRIALS)
