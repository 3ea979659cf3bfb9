"""What the remembered trials say of each arm at given readings.

Four small models compete: no clue matters, one matters from some value on, rewards curve along one, or
they slope along all. Each has a say by its evidence. Where a step clearly wins, the trials are split there
and the first three compete again on each side, so two clues can matter together.

Every trial goes into the models at once. The search for better ones takes turns, a clue at a time, so that
no trial costs much more than another.
"""

from tropism.native import const, micropython, ptr32
from tropism.policies._plane import add, clear, new_sums, pair, scale, solve, variances
from tropism.policies._profile import copy, fill, find_step, new_profile, predict, sharpen, tally, weigh
from tropism.policies._window import (
    frame_clues,
    frame_rewards,
    insert,
    keep,
    new_window,
    nth,
    slot_of,
    under,
    zeros,
)

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    # An array, a place in it, and the largest value of that word.
    Word = tuple[ptr32, int, int]

# A window.
_CLUES = const(1)
_HELD = const(2)
_NEXT = const(3)
_LOWEST = const(4)
_REWARD_SHIFT = const(7)
_FRAMES = const(8)
_REWARDS = const(24)
_SLOTS = const(240)
_VALUES = const(_REWARDS + _SLOTS)

# A profile.
_CLUE = const(0)
_BINS = const(1)
_EVIDENCE = const(2)
_WIDTH = const(3)
_MOST_BINS = const(4)
_TABLE = const(5)
_EVEN = const(1 << 12)
_TRIALS = const(20)
_SUM = const((1 << _TRIALS) - 1)

# The search.
_SPLIT = const(0)  # the clue at which the trials are split, plus one; 0 if they are not
_EDGE = const(1)
_PLANE = const(2)  # its evidence
_PAIR = const(3)  # the evidence that two clues matter together, though neither does alone
_PAIRED = const(4)  # one of those
_SUMMED = const(5)  # how many of the newest trials are in the plane's sums
_SIDES_TURN = const(6)
_TURNS = const(7)  # for all trials, those under the edge and those over it: the clue to look at next

_CLEARLY = const(24)  # the evidence by which a step must lead to split the trials
_UNHEARD = const(96)  # and by which a model must trail to have no say
_BINS_OF_ALL = const(12)
_BINS_OF_A_SIDE = const(6)
_SUMS_A_TURN = const(12)
_MOST_MOVED = const(8)  # trials that change sides, before both sides start afresh
_TOP = const((1 << 30) - 1)


@micropython.viper
def _mean(flat: ptr32) -> int:
    everything = 0
    for column in range(_TABLE + 1, _TABLE + flat[_WIDTH]):
        everything += flat[column]
    return ((everything & _SUM) << 4) // (everything >> _TRIALS)


def _weight(shortfall: int) -> int:
    """256, halved for each bit of evidence that a model is short of the best."""
    return 256 - (shortfall & 15) * 8 >> (shortfall >> 4) if shortfall < _UNHEARD else 0


class Models:
    def __init__(self, arms: int, clues: int) -> None:
        self.window, self.order = new_window(arms, clues)
        # For all trials and for each side: the flat model, the best step and the best curve.
        self._regions = [
            (new_profile(arms, 1), new_profile(arms, 2), new_profile(arms, bins + 1))
            for bins in (_BINS_OF_ALL, _BINS_OF_A_SIDE, _BINS_OF_A_SIDE)
        ]
        self.totals = self._regions[0][0]
        self._curve, self._step = new_profile(arms, _BINS_OF_ALL + 1), new_profile(arms, 2)
        self._sums, self._square = new_sums(arms, clues), zeros((clues + 2) ** 2)
        self._search = zeros(_TURNS + 3)
        self._pull = self._unit = 0
        # Each arm's mean in sixteenths of a scaled reward, and its variance in 1/4096 of the noise.
        self.beliefs = zeros(2 * arms)
        self.keep(0)

    def add(self, point: ptr32, outcome: int) -> None:
        window, search = self.window, self._search
        slot = window[_NEXT]
        if window[_HELD] == _SLOTS:
            self._tally(slot, -1)
            if search[_SUMMED] == _SLOTS:
                add(self._sums, window, slot, -1)
                search[_SUMMED] -= 1
        insert(window, self.order, point, outcome)
        held = window[_HELD]
        look_over = held == 1 or (search[_TURNS] == window[_CLUES] and not search[_SIDES_TURN])
        new_rewards = frame_rewards(window, 1 if look_over else 0)
        if new_rewards:
            self._start_afresh()
        else:
            self._tally(slot, 1)
        if frame_clues(window, self.order, 0 if held & held - 1 else 1) or new_rewards:
            self._sum_afresh()
        else:
            add(self._sums, window, slot, 1)
            search[_SUMMED] += 1

    def keep(self, count: int) -> None:
        """Forget all but the newest trials, and every model."""
        window, search = self.window, self._search
        keep(window, self.order, count)
        if count:
            frame_rewards(window, 1)
            frame_clues(window, self.order, 1)
        search[_SPLIT] = search[_PLANE] = search[_PAIR] = 0
        self._start_afresh()
        self._sum_afresh()

    def catch_up(self) -> bool:
        """Put older trials back into the plane's sums after a new frame, a few at a time.

        True if that leaves no time for a turn of the search.
        """
        window, search = self.window, self._search
        last = search[_SUMMED] + _SUMS_A_TURN
        while search[_SUMMED] < last and search[_SUMMED] < window[_HELD]:
            add(self._sums, window, slot_of(window, search[_SUMMED]), 1)
            search[_SUMMED] += 1
        return search[_SUMMED] < window[_HELD] or search[_SUMMED] > last - _SUMS_A_TURN // 2

    def spread(self) -> int:
        """The variance of the scaled rewards."""
        return variances(self._sums, self.window, self._search[_SUMMED])

    def expect(self, noise: int, spread: int) -> None:
        """Set the variances, of errors and of all rewards, by which models are judged."""
        pull = 128 * noise // spread if spread > noise else 128
        self._pull, self._unit = pull if pull > 4 else 4, noise * 2 // 23

    def take_turn(self, point: ptr32) -> None:
        """Look for better models: of all trials, or of the side that holds `point`."""
        search, clues = self._search, self.window[_CLUES]
        region = self._region(point) if search[_SIDES_TURN] else 0
        search[_SIDES_TURN] = 1 if search[_SPLIT] and not region else 0
        clue = search[_TURNS + region]
        search[_TURNS + region] = (clue + 1) % (clues if region else clues + 1)
        if clue < clues:
            self._look_along(clue, region)
        else:
            self._look_across()
        if not region:
            self._settle_split()

    def predict(self, point: ptr32) -> int:
        """Fill `beliefs`, each times the number that is returned."""
        search, beliefs, pull = self._search, self.beliefs, self._pull
        region = self._region(point)
        profiles = self._regions[region]
        plane = 0 if region or search[_SUMMED] < self.window[_HELD] else search[_PLANE]
        top = plane
        for index in range(3):
            if profiles[index][_EVIDENCE] > top:
                top = profiles[index][_EVIDENCE]
        for place in range(2 * self.totals[_WIDTH] - 2):
            beliefs[place] = 0
        usual = _mean(self.totals)
        total = _weight(top - plane)
        if total:
            scale(self._sums, self.window, point, 0, 1)
            solve(self._square, self._sums, self.window, pull, usual, self._unit, total, beliefs)
        for index in range(3):
            weight = _weight(top - profiles[index][_EVIDENCE])
            if weight:
                predict(profiles[index], point, pull, usual, weight, beliefs)
                total += weight
        return total

    def saved(self) -> "list[Word]":
        """The words that do not follow from the trials."""
        window, search, clues = self.window, self._search, self.window[_CLUES]
        words = [(window, place, 1 << 26) for place in range(_LOWEST, _REWARD_SHIFT)]
        words.append((window, _REWARD_SHIFT, 16))
        words += [(window, _FRAMES + place, 31 if place & 1 else _TOP) for place in range(2 * clues)]
        limits = clues, _TOP, _TOP, _TOP, clues - 1, _SLOTS, 1, clues, clues - 1, clues - 1
        words += [(search, place, limit) for place, limit in enumerate(limits)]
        for _, step, curve in self._regions:
            for profile in step, curve:
                words += (
                    (profile, _CLUE, clues - 1),
                    (profile, _BINS, profile[_MOST_BINS]),
                    (profile, _EVIDENCE, _TOP),
                )
                words += [
                    (profile, _TABLE + row * profile[_WIDTH], _TOP) for row in range(profile[_MOST_BINS] - 1)
                ]
        return words

    def restore(self, intact: bool) -> None:
        """Finish loading trials and `saved` words. Models are kept only if the trials are `intact`."""
        window, search = self.window, self._search
        levels = [window[_REWARDS + slot_of(window, age)] >> 4 for age in range(window[_HELD])]
        fits = levels and window[_LOWEST] <= min(levels) and max(levels) <= window[_LOWEST + 1]
        if not (intact and fits and 0 < search[_SUMMED] <= len(levels)) or frame_rewards(window, 0):
            self.keep(window[_HELD])
            while search[_SUMMED] < window[_HELD]:
                self.catch_up()
            return
        for profiles in self._regions:
            for profile in profiles:
                if profile[_BINS] < 2 and profile is not profiles[0]:
                    profile[_BINS] = profile[_EVIDENCE] = 0
                for place in range(profile[_MOST_BINS] * profile[_WIDTH]):
                    if place % profile[_WIDTH]:
                        profile[_TABLE + place] = 0
            profiles[0][_BINS], profiles[0][_EVIDENCE] = 1, _EVEN
        clear(self._sums, window)
        for age in range(window[_HELD]):
            self._tally(slot_of(window, age), 1)
            if age < search[_SUMMED]:
                add(self._sums, window, slot_of(window, age), 1)

    def _region(self, point: ptr32) -> int:
        split = self._search[_SPLIT]
        return 0 if not split else 1 if point[split - 1] < self._search[_EDGE] else 2

    def _tally(self, slot: int, sign: int) -> None:
        self._tally_in(0, slot, sign)
        split = self._search[_SPLIT]
        if split:
            over = self.window[_VALUES + (split - 1) * _SLOTS + slot] >= self._search[_EDGE]
            self._tally_in(2 if over else 1, slot, sign)

    def _tally_in(self, region: int, slot: int, sign: int) -> None:
        flat, step, curve = self._regions[region]
        tally(flat, self.window, slot, sign)
        tally(step, self.window, slot, sign)
        tally(curve, self.window, slot, sign)

    def _start_afresh(self, first_region: int = 0) -> None:
        """Leave these regions with nothing but their flat models."""
        split, edge = self._search[_SPLIT] - 1, self._search[_EDGE]
        for region in range(first_region, 3 if split >= 0 else 1):
            flat, step, curve = self._regions[region]
            step[_BINS] = step[_EVIDENCE] = curve[_BINS] = curve[_EVIDENCE] = 0
            flat[_CLUE], flat[_EVIDENCE] = split if region else 0, _EVEN
            low, high = edge if region == 2 else 0, edge if region == 1 else _TOP
            fill(self.window, flat, self.order, 1, split if region else -1, low, high)

    def _sum_afresh(self) -> None:
        clear(self._sums, self.window)
        self._search[_SUMMED] = 0

    def _look_along(self, clue: int, region: int) -> None:
        """Try this clue's curve and its best step. Each replaces a worse one, or an older one of its own."""
        window, order = self.window, self.order
        curve, step = self._curve, self._step
        flat, best_step, best_curve = self._regions[region]
        split, edge = self._search[_SPLIT] - 1 if region else -1, self._search[_EDGE]
        low, high = edge if region == 2 else 0, edge if region == 1 else _TOP
        bins = _BINS_OF_A_SIDE if region else _BINS_OF_ALL
        curve[_CLUE], curve[_MOST_BINS] = clue, best_curve[_MOST_BINS]
        fill(window, curve, order, bins, split, low, high)
        if curve[_BINS] > 1:
            weigh(curve, flat, self._pull, self._unit, 12 * window[_CLUES])
            find_step(curve, flat, self._pull, step)
            sharpen(window, step, order, flat, window[_HELD] // _BINS_OF_ALL + 1, split, low, high)
            weigh(step, flat, self._pull, self._unit, 22 * (curve[_BINS] - 1) * window[_CLUES])
        else:
            step[_CLUE] = clue
            curve[_BINS] = curve[_EVIDENCE] = step[_BINS] = step[_EVIDENCE] = 0
        if curve[_EVIDENCE] > best_curve[_EVIDENCE] or clue == best_curve[_CLUE]:
            copy(curve, best_curve)
        splits = not region and best_step[_CLUE] + 1 == self._search[_SPLIT]
        lead = self._gain_of_sides() + 4 * _CLEARLY if splits else 0
        if step[_EVIDENCE] > best_step[_EVIDENCE] + lead or clue == best_step[_CLUE]:
            copy(step, best_step)

    def _look_across(self) -> None:
        """Weigh the plane, and each two clues together."""
        window, search, step = self.window, self._search, self._step
        clues = window[_CLUES]
        evidence = (
            _EVEN - 9 + solve(self._square, self._sums, window, self._pull, 0, self._unit, 0, self.beliefs)
        )
        search[_PLANE], search[_PAIR] = evidence if evidence > 0 else 0, 0
        step[_BINS] = 2
        for one in range(clues):
            for other in range(one):
                pair(self._sums, window, one, other, self.totals, step)
                if weigh(step, self.totals, self._pull, self._unit, 64 * clues * clues) > search[_PAIR]:
                    search[_PAIR], search[_PAIRED] = step[_EVIDENCE], one

    def _gain_of_sides(self) -> int:
        """The evidence for what the sides have found, which would be lost with the split."""
        gain = 0
        for region in range(1, 3 if self._search[_SPLIT] else 1):
            _, step, curve = self._regions[region]
            best = step[_EVIDENCE] if step[_EVIDENCE] > curve[_EVIDENCE] else curve[_EVIDENCE]
            gain += best - _EVEN if best > _EVEN else 0
        return gain

    def _settle_split(self) -> None:
        window, order, search = self.window, self.order, self._search
        _, step, curve = self._regions[0]
        rival = curve[_EVIDENCE] if curve[_EVIDENCE] > search[_PLANE] else search[_PLANE]
        rival = (rival if rival > _EVEN else _EVEN) + _CLEARLY
        gain = self._gain_of_sides()
        # A step at the split shares in the gain, unless it is only the best of what is noise.
        if step[_CLUE] + 1 == search[_SPLIT] and step[_EVIDENCE] > _EVEN:
            rival -= _CLEARLY + gain
        elif _EVEN + gain > rival and _EVEN + gain > step[_EVIDENCE]:
            return
        if step[_EVIDENCE] > rival:
            clue, edge = step[_CLUE], step[_TABLE]
        elif search[_PAIR] > rival and search[_PAIR] > step[_EVIDENCE] + _CLEARLY:
            clue = search[_PAIRED]
            edge = nth(window, order, clue, window[_HELD] >> 1)
            edge += edge == nth(window, order, clue, 0)
        else:
            search[_SPLIT] = 0
            return
        if clue + 1 == search[_SPLIT] and edge == search[_EDGE]:
            return
        was, now = under(window, order, clue, search[_EDGE]), under(window, order, clue, edge)
        same = clue + 1 == search[_SPLIT] and -_MOST_MOVED <= now - was <= _MOST_MOVED
        search[_SPLIT], search[_EDGE] = clue + 1, edge
        if not same:
            self._start_afresh(1)
            return
        sign = 1 if now > was else -1
        for position in range(was if now > was else now, now if now > was else was):
            self._tally_in(1, order[clue * _SLOTS + position], sign)
            self._tally_in(2, order[clue * _SLOTS + position], -sign)
