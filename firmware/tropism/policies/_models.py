"""What the remembered trials say of each arm at given readings.

Four small models compete: no clue matters, one matters from some value on, rewards curve along one, or
they slope along all. Each has a say by its evidence. Where a step clearly wins, the trials are split there
and the first three compete again on each side, so two clues can matter together.
"""

from tropism.native import const, micropython, ptr32
from tropism.native import ptr32 as ptr8
from tropism.policies._plane import Plane
from tropism.policies._profile import Profile
from tropism.policies._roots import log
from tropism.policies._window import Window, zeros

_SLOTS = const(256)
_BINS = const(12)
_BINS_OF_A_SIDE = const(6)
_MOST_BINS = const(16)  # equal readings can make bins uneven
_HOPELESS = const(-(1 << 20))
_CLEARLY = const(24)  # evidence by which a step must lead to split the trials

# Which trials the models describe.
_ALL = const(0)
_UNDER = const(1)
_OVER = const(2)


def _cost(hundredths: int) -> int:
    """The evidence that pays for being one of `hundredths` / 100 equally likely choices."""
    return (log(hundredths) >> 8) // 2839 - 106


class Models:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._flat, self._step = Profile(window, 1), Profile(window, 2)
        self._curve, self._spare = Profile(window, _MOST_BINS), Profile(window, _MOST_BINS)
        self._plane = Plane(window)
        self._arm_of = ptr8(bytearray(_SLOTS))
        self._pull = self._unit = self._usual = self._edge = self._side = 0
        self._split: int | None = None
        # For each arm: its mean in sixteenths of a scaled reward, and its variance in 1/4096 of the noise.
        self.beliefs = zeros(2 * window.arms)

    def fit(self, noise: int, spread: int) -> None:
        """Weigh all trials. `noise` and `spread` are variances: of errors, and of all rewards."""
        window, step = self._window, self._step
        self._pull = max(4, 128 * noise // max(spread, noise))
        self._unit = noise * 2 // 23
        self._split = None
        self._usual = self._survey(_ALL)
        self._plane.evidence = self._plane.weigh(self._pull, self._unit, self.beliefs) - _cost(150)
        rival = max(0, self._curve.evidence, self._plane.evidence)
        if step.evidence > rival + _CLEARLY:
            self._split, self._edge = step.clue, step.edge()
        else:
            self._try_pairs(max(rival, step.evidence) + _CLEARLY + _cost(400 * window.clues * window.clues))

    def predict(self, point: ptr32) -> None:
        """Fill `beliefs`."""
        if self._split is not None:
            side = _UNDER if point[self._split] < self._edge else _OVER
            if side != self._side:
                self._survey(side)
        self._average(point)

    def _survey(self, side: int) -> int:
        """Find the best step and the best curve. Returns the mean reward."""
        window, step, totals = self._window, self._step, self._flat.table
        arm_of, first, last = window.arm_of, 0, window.count
        self._side = side
        if self._split is not None:
            arm_of, border = self._arm_of, window.under(self._split, self._edge)
            first, last = border if side == _OVER else 0, last if side == _OVER else border
            self._leave_out(self._split, first, last)
            self._plane.evidence = _HOPELESS
        bins = _BINS if side == _ALL else _BINS_OF_A_SIDE
        self._curve.evidence = step.evidence = _HOPELESS
        record = places = mean = 0
        for clue in range(window.clues):
            profile = self._spare
            if clue == self._split:
                profile.fill(arm_of, clue, first, last, bins)
            else:
                profile.fill(arm_of, clue, 0, window.count, bins)
            if clue == 0:
                mean = self._flat.total(profile)
            if profile.bins > 1:
                explained = profile.offer_step(totals, self._pull, record, step.table)
                if explained > record:
                    record, step.clue, places = explained, clue, profile.bins - 1
                profile.evidence = profile.weigh(totals, self._pull, self._unit)
                if profile.evidence > self._curve.evidence:
                    self._spare, self._curve = self._curve, profile
        self._curve.evidence -= _cost(75 * window.clues)
        if places:
            step.sharpen(arm_of, totals)
            step.evidence = step.weigh(totals, self._pull, self._unit) - _cost(136 * places * window.clues)
        return mean

    def _try_pairs(self, record: int) -> None:
        """Split at a clue's median if it and another matter together, though neither does alone."""
        profile, totals = self._spare, self._flat.table
        profile.bins = 2
        for one in range(self._window.clues):
            for other in range(one):
                profile.pair(one, other, totals)
                evidence = profile.weigh(totals, self._pull, self._unit)
                if evidence > record:
                    edge = self._window.middle(one)
                    if self._window.under(one, edge) < self._window.count:
                        record, self._split, self._edge = evidence, one, edge

    @micropython.viper
    def _leave_out(self, clue: int, first: int, last: int) -> object:
        """Give every trial outside these positions of the clue's order to an arm that does not exist."""
        window = self._window
        order, real, shown = ptr8(window.order), ptr8(window.arm_of), ptr8(self._arm_of)
        nobody = int(window.arms)
        start = clue * _SLOTS
        at = int(window.count)
        while at:
            at -= 1
            slot = order[start + at]
            shown[slot] = real[slot] if at >= first and at < last else nobody
        return None

    def _average(self, point: ptr32) -> None:
        beliefs, step, curve, plane = self.beliefs, self._step, self._curve, self._plane
        for place in range(2 * self._window.arms):
            beliefs[place] = 0
        top = max(0, step.evidence, curve.evidence, plane.evidence)
        total = self._hear(self._flat, point, top) + self._hear(step, point, top) + self._hear(curve, point, top)
        weight = _weight(top - plane.evidence)
        if weight:
            plane.predict(point, self._pull, self._usual, self._unit, weight, beliefs)
        for place in range(2 * self._window.arms):
            beliefs[place] //= total + weight

    def _hear(self, profile: Profile, point: ptr32, top: int) -> int:
        weight = _weight(top - profile.evidence)
        if weight:
            profile.predict(point[profile.clue], self._pull, self._usual, weight, self.beliefs)
        return weight


def _weight(shortfall: int) -> int:
    """256, halved for each bit of evidence that a model is short of the best. Under 1/64, it is not heard."""
    return 256 - (shortfall & 15) * 8 >> (shortfall >> 4) if shortfall < 96 else 0
