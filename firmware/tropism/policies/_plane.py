"""Each arm's reward as a weighted sum of all clues: ridge regression, in the units of `_profile`.

`sums` has a square for each arm, whose rows and columns stand for 1, each clue and the reward. On and above
its diagonal are the sums of their products, scaled. Below it, for each two clues, is the cell of the trials
in which just one of them was under its centre.
"""

from tropism.native import const, micropython, ptr32
from tropism.policies._window import zeros

# A window.
_ARMS = const(0)
_CLUES = const(1)
_REWARD_CENTRE = const(6)
_REWARD_SHIFT = const(7)
_FRAMES = const(8)
_REWARDS = const(24)
_SLOTS = const(240)
_VALUES = const(_REWARDS + _SLOTS)
_FULL = const(1023)
_FINEST = const(9)

# Words 1 to 9 of `sums` hold one trial's clues and reward, scaled, plus _FULL.
_VARIANCES = const(10)  # of each clue and the reward, over all arms, from word 11 on
_SQUARES = const(20)

_TABLE = const(5)
_ONE_TRIAL = const(1 << 20)
_ZERO = const(1 << 28)  # added to a word that may be negative
_WIDEST = const((1 << 20) - 1)  # covariance
_STEEPEST = const(1023)  # slope, in 1/256
_FARTHEST = const(1 << 15)


def new_sums(arms: int, clues: int) -> ptr32:
    return zeros(_SQUARES + arms * (clues + 2) ** 2)


@micropython.viper
def clear(sums: ptr32, window: ptr32) -> object:
    side = window[_CLUES] + 2
    for row in range(window[_ARMS] * side):
        for column in range(side):
            sums[_SQUARES + row * side + column] = _ZERO if row % side <= column else 0
    return None


@micropython.viper
def scale(sums: ptr32, window: ptr32, source: ptr32, at: int, stride: int) -> object:
    """Take up one value of each clue, from `source` at this place and stride."""
    for clue in range(window[_CLUES]):
        away = source[at + clue * stride] - window[_FRAMES + 2 * clue]
        shift = window[_FRAMES + 2 * clue + 1] - _FINEST
        if shift >= 0:
            away >>= shift
        elif 0 - _FULL < away < _FULL:
            away <<= 0 - shift
        sums[clue + 1] = 2 * _FULL if away > _FULL else _FULL + away if away > 0 - _FULL else 0
    return None


@micropython.viper
def add(sums: ptr32, window: ptr32, slot: int, sign: int) -> object:
    """Put a trial into its arm's sums, or take it out."""
    scale(sums, window, window, _VALUES + slot, _SLOTS)
    last = window[_CLUES] + 1
    outcome = window[_REWARDS + slot]
    sums[0] = _FULL + 1
    sums[last] = ((outcome >> 4) - window[_REWARD_CENTRE] >> window[_REWARD_SHIFT]) + _FULL
    row = _SQUARES + (outcome & 15) * (last + 1) * (last + 1)
    for one in range(last + 1):
        term = sums[one] - _FULL
        for other in range(one, last + 1):
            sums[row + other] += sign * term * (sums[other] - _FULL)
        for other in range(1, one if one < last else 0):
            if term ^ sums[other] - _FULL < 0:
                sums[row + other] += sign * (_ONE_TRIAL + sums[last])
        row += last + 1
    return None


@micropython.viper
def variances(sums: ptr32, window: ptr32, trials: int) -> int:
    """Work them out for `solve`, and return the rewards'."""
    side = window[_CLUES] + 2
    variance = 0
    for column in range(1, side):
        total = squares = 0
        for arm in range(window[_ARMS]):
            total += sums[_SQUARES + arm * side * side + column] - _ZERO
            squares += sums[_SQUARES + arm * side * side + column * (side + 1)] - _ZERO
        mean = total * 16 // trials
        variance = squares // trials - (mean * mean >> 8)
        variance = variance if variance > 0 else 0
        sums[_VARIANCES + column] = variance
    return variance


@micropython.viper
def pair(sums: ptr32, window: ptr32, one: int, other: int, flat: ptr32, step: ptr32) -> object:
    """Fill two bins: the trials in which just one of two clues was under its centre, and the rest."""
    side = window[_CLUES] + 2
    for arm in range(window[_ARMS]):
        cell = sums[_SQUARES + (arm * side + one + 1) * side + other + 1]
        step[_TABLE + 1 + arm] = cell
        step[_TABLE + 2 + window[_ARMS] + arm] = flat[_TABLE + 1 + arm] - cell
    return None


@micropython.viper
def solve(
    square: ptr32, sums: ptr32, window: ptr32, pull: int, usual: int, unit: int, weight: int, beliefs: ptr32
) -> int:
    """Add each arm's mean and variance at the values last scaled, times `weight`. Returns the evidence."""
    last = window[_CLUES] + 1
    side = last + 1
    explained = halvings = 0
    odds = 0x100
    for arm in range(window[_ARMS]):
        start = _SQUARES + arm * side * side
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
                square[one] += (sums[one] - _FULL) * 16 - centre
                for other in range(one, side):
                    product = (sums[start + one * side + other] - _ZERO) // trials
                    square[one * side + other] = (
                        _ZERO + product - (centre * (square[other * side] - _ZERO) >> 8)
                    )
                # The floor keeps rounding from swamping two clues that say the same.
                ridge = (
                    (sums[_VARIANCES + one] * pull >> 5) // trials
                    + (square[one * side + one] - _ZERO >> 6)
                    + 2
                )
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
                    if square[row + other] > _ZERO + _WIDEST:
                        square[row + other] = _ZERO + _WIDEST
                    elif square[row + other] < _ZERO - _WIDEST:
                        square[row + other] = _ZERO - _WIDEST
                for other in range(one + 1, side):
                    slope = ((square[row + other] - _ZERO) * 256 + (pivot >> 1)) // pivot
                    slope = (
                        _STEEPEST if slope > _STEEPEST else slope if slope > 0 - _STEEPEST else 0 - _STEEPEST
                    )
                    square[other] -= slope * away >> 8
                    if other == last:
                        gain = slope * (square[row + last] - _ZERO) >> 8
                        explained += (gain if gain < _WIDEST else _WIDEST) * trials >> 3
                    else:
                        for third in range(other, side):
                            square[other * side + third] -= slope * (square[row + third] - _ZERO) >> 8

            own = square[last * side] - _ZERO + _FULL * 16
            mean = own + (usual - own) * pull // ((trials << 8) + pull) + _ZERO - square[last]
        beliefs[2 * arm] += (0 if mean < 0 else mean if mean < 2 * _FULL * 16 else 2 * _FULL * 16) * weight
        beliefs[2 * arm + 1] += (variance if variance < 1 << 18 else 1 << 18) * weight
    explained = (
        explained // unit * 8 + explained % unit * 8 // unit if explained < 1 << 25 else (1 << 28) // unit
    )
    return explained - 8 * halvings - (odds - 0x100 >> 5)
