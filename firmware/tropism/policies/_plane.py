"""Each arm's reward as a weighted sum of all clues: ridge regression, in the units of `_profile`."""

from tropism.native import const, micropython, ptr32
from tropism.policies._window import Window, scaled, zeros

_FULL = const(1023)
_ZERO = const(1 << 28)
_LARGEST = const((1 << 20) - 1)  # covariance
_STEEPEST = const(1023)  # slope, in 1/256
_FARTHEST = const(1 << 15)


class Plane:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._square = zeros((window.clues + 2) ** 2)
        self._ridges = zeros(window.clues + 1)
        self.evidence = 0

    def weigh(self, pull: int, unit: int, beliefs: ptr32) -> int:
        """The evidence. It adds nothing to `beliefs`."""
        for clue in range(self._window.clues):
            self._ridges[clue + 1] = self._window.variance(clue) * pull >> 5
        return self.predict(self._ridges, pull, 0, unit, 0, beliefs)

    @micropython.viper
    def predict(self, point: ptr32, pull: int, usual: int, unit: int, weight: int, beliefs: ptr32) -> int:
        """Add each arm's mean and variance at `point`, times `weight`. Returns the evidence."""
        window = self._window
        square, sums, ridges = ptr32(self._square), ptr32(window.sums), ptr32(self._ridges)
        last = int(window.clues) + 1
        side = last + 1
        explained = halvings = 0
        odds = 0x100
        for arm in range(int(window.arms)):
            start = arm * side * side
            trials = sums[start] - _ZERO
            mean = usual
            variance = (1 << 20) // ((trials << 8) + pull)
            if trials:
                # The first column takes the means, the first row how far the point is from them,
                # and the rest the covariances.
                for one in range(1, side):
                    square[one * side] = _ZERO + (sums[start + one] - _ZERO) * 16 // trials
                    square[one] = _ZERO
                for one in range(1, last):
                    centre = square[one * side] - _ZERO
                    if weight:
                        square[one] += int(scaled(point[one - 1], window.frames, one - 1)) * 16 - centre
                    for other in range(one, side):
                        product = (sums[start + one * side + other] - _ZERO) // trials
                        square[one * side + other] = _ZERO + product - (centre * (square[other * side] - _ZERO) >> 8)
                    # The floor keeps rounding from swamping two clues that say the same.
                    ridge = ridges[one] // trials + (square[one * side + one] - _ZERO >> 6) + 2
                    square[last * side + one] = ridge

                for one in range(1, last):
                    row = one * side
                    ridge = square[last * side + one]
                    pivot = square[row + one] - _ZERO
                    pivot = ridge + pivot if pivot > 0 else ridge
                    away = square[one] - _ZERO
                    away = _FARTHEST if away > _FARTHEST else away if away > 0 - _FARTHEST else 0 - _FARTHEST
                    doubt = (away >> 4) * (away >> 4) * 64 // pivot
                    variance += (doubt if doubt < 1 << 12 else 1 << 12) * 64 // trials
                    odds = odds * ((pivot << 6) // ridge) >> 6
                    while odds >= 0x200:
                        odds >>= 1
                        halvings += 1
                    for other in range(one + 1, side):
                        if square[row + other] > _ZERO + _LARGEST:
                            square[row + other] = _ZERO + _LARGEST
                        elif square[row + other] < _ZERO - _LARGEST:
                            square[row + other] = _ZERO - _LARGEST
                    for other in range(one + 1, side):
                        slope = ((square[row + other] - _ZERO) * 256 + (pivot >> 1)) // pivot
                        slope = _STEEPEST if slope > _STEEPEST else slope if slope > 0 - _STEEPEST else 0 - _STEEPEST
                        square[other] -= slope * away >> 8
                        if other == last:
                            gain = slope * (square[row + last] - _ZERO) >> 8
                            explained += (gain if gain < _LARGEST else _LARGEST) * trials >> 3
                        else:
                            for third in range(other, side):
                                square[other * side + third] -= slope * (square[row + third] - _ZERO) >> 8

                own = square[last * side] - _ZERO + _FULL * 16
                mean = own + (usual - own) * pull // ((trials << 8) + pull) + _ZERO - square[last]
            beliefs[2 * arm] += (0 if mean < 0 else mean if mean < 2 * _FULL * 16 else 2 * _FULL * 16) * weight
            beliefs[2 * arm + 1] += (variance if variance < 1 << 18 else 1 << 18) * weight
        explained = explained // unit * 8 + explained % unit * 8 // unit if explained < 1 << 25 else (1 << 28) // unit
        return explained - 8 * halvings - (odds - 0x100 >> 5)
