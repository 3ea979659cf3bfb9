"""Each arm's rewards along one clue, in bins, and what they say if means wander from bin to bin.

With one bin that is a model in which the clue does not matter, with two a step, and with more a curve.
Means are in sixteenths of a scaled reward, and certainties in 1/256 of a trial. `pull` is the certainty
of knowing nothing. Evidence is the logarithm of how much likelier the rewards are than with one bin,
in sixteenths of a bit.
"""

from tropism.native import const, micropython, ptr8, ptr32
from tropism.policies._window import under, zeros

# A window.
_HELD = const(2)
_REWARD_CENTRE = const(6)
_REWARD_SHIFT = const(7)
_REWARDS = const(24)
_SLOTS = const(240)
_VALUES = const(_REWARDS + _SLOTS)
_FULL = const(1023)

# A profile.
_CLUE = const(0)
_BINS = const(1)  # 0 if it is not in use
_EVIDENCE = const(2)  # plus _EVEN
_WIDTH = const(3)  # of a bin: the least value of the next bin, and a cell for each arm
_MOST_BINS = const(4)
_TABLE = const(5)
_EVEN = const(1 << 12)

# A cell holds its number of trials and the sum of their scaled rewards.
_TRIALS = const(20)
_ONE_TRIAL = const(1 << _TRIALS)
_SUM = const(_ONE_TRIAL - 1)


def new_profile(arms: int, most_bins: int) -> ptr32:
    profile = zeros(_TABLE + most_bins * (arms + 1))
    profile[_WIDTH], profile[_MOST_BINS] = arms + 1, most_bins
    return profile


@micropython.viper
def copy(source: ptr32, target: ptr32) -> object:
    target[_CLUE] = source[_CLUE]
    target[_BINS] = source[_BINS]
    target[_EVIDENCE] = source[_EVIDENCE]
    for at in range(_TABLE, _TABLE + source[_BINS] * source[_WIDTH]):
        target[at] = source[at]
    return None


@micropython.viper
def tally(profile: ptr32, window: ptr32, slot: int, sign: int) -> object:
    """Put a trial in, or take it out."""
    if profile[_BINS]:
        value = window[_VALUES + profile[_CLUE] * _SLOTS + slot]
        row = _TABLE
        last = row + (profile[_BINS] - 1) * profile[_WIDTH]
        while row < last and value >= profile[row]:
            row += profile[_WIDTH]
        outcome = window[_REWARDS + slot]
        reward = ((outcome >> 4) - window[_REWARD_CENTRE] >> window[_REWARD_SHIFT]) + _FULL
        profile[row + 1 + (outcome & 15)] += sign * (reward + _ONE_TRIAL)
    return None


@micropython.viper
def fill(window: ptr32, profile: ptr32, order: ptr8, bins: int, split: int, low: int, high: int) -> object:
    """Share out, in about `bins` even bins, the trials whose clue `split` is from `low` to under `high`."""
    clue = profile[_CLUE]
    start = at = clue * _SLOTS
    values = _VALUES + start
    last = start + window[_HELD]
    if split == clue:
        at += int(under(window, order, clue, low))
        last = start + int(under(window, order, clue, high))
    sifted = _VALUES + split * _SLOTS if split >= 0 and split != clue else 0
    size = (last - at + bins - 1) // bins
    shift = window[_REWARD_SHIFT]
    bottom = window[_REWARD_CENTRE] - (_FULL << shift)
    row = _TABLE
    most = 1 if bins == 1 else profile[_MOST_BINS]
    profile[_BINS] = 0
    while True:
        profile[_BINS] += 1
        end = at + size
        if end >= last or profile[_BINS] == most:
            end = last
        elif window[values + order[end]] == window[values + order[end - 1]]:
            # Equal values stay together.
            value = window[values + order[end]]
            end = start + int(under(window, order, clue, value))
            if end == at:
                end = start + int(under(window, order, clue, value + 1))
        profile[row] = 0
        if end < last:
            value = window[values + order[end]]
            profile[row] = value - (value - window[values + order[end - 1]] >> 1)
        cells = row + 1
        row += profile[_WIDTH]
        for cell in range(cells, row):
            profile[cell] = 0
        while at < end:
            slot = order[at]
            at += 1
            if sifted and (window[sifted + slot] < low or window[sifted + slot] >= high):
                continue
            outcome = window[_REWARDS + slot]
            cell = cells + (outcome & 15)
            profile[cell] = profile[cell] + ((outcome >> 4) - bottom >> shift) + _ONE_TRIAL
        if at >= last:
            return None


@micropython.viper
def weigh(profile: ptr32, flat: ptr32, pull: int, unit: int, choices: int) -> int:
    """Note and return the evidence, less what it costs to be one of `choices` / 16 such models.

    `flat` holds the same trials in one bin, and `unit` is the squared error that is worth 1.
    """
    width = profile[_WIDTH]
    end = _TABLE + profile[_BINS] * width
    stiffness = pull * (profile[_BINS] - 1) * 2 // 3
    explained = halvings = 0
    odds = 0x4000
    for column in range(_TABLE + 1, _TABLE + width):
        trials = flat[column] >> _TRIALS
        odds *= trials if trials else 1
        while odds >= 0x8000:
            odds >>= 1
            halvings -= 1
        overall = ((flat[column] & _SUM) << 4) // (trials if trials else 1)
        certainty = belief = gap = 0
        at = column
        while at < end:
            gap += 1
            trials = profile[at] >> _TRIALS
            if trials:
                mean = ((profile[at] & _SUM) << 4) // trials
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
                odds = (odds * kept >> 12) + 1
                while odds < 0x4000:
                    odds <<= 1
                    halvings += 1
            at += width
    evidence = _EVEN + explained // unit - 8 * halvings + (odds - 0x4000 >> 11)
    while choices > 31:
        choices >>= 1
        evidence -= 16
    evidence -= choices - 16
    profile[_EVIDENCE] = evidence if evidence > 0 else 0
    return evidence


@micropython.viper
def predict(profile: ptr32, point: ptr32, pull: int, usual: int, weight: int, beliefs: ptr32) -> object:
    """Add each arm's mean and variance at `point`, times `weight`. Means lean to `usual` by `pull`."""
    width = profile[_WIDTH]
    last = _TABLE + (profile[_BINS] - 1) * width
    stiffness = pull * (profile[_BINS] - 1) * 2 // 3
    here = _TABLE
    while here < last and point[profile[_CLUE]] >= profile[here]:
        here += width
    for arm in range(width - 1):
        joint_certainty = pull
        joint = usual
        # Filter up to this bin and through it, then down to it.
        row = _TABLE
        end = here + width
        stride = width
        for _ in range(2):
            certainty = belief = 0
            while row != end:
                cell = profile[row + 1 + arm]
                if cell:
                    trials = cell >> _TRIALS
                    certainty += trials << 8
                    belief += (((cell & _SUM) << 4) // trials - belief) * ((trials << 20) // certainty) >> 12
                if certainty and row != here:
                    certainty = certainty * stiffness // (certainty + stiffness)
                row += stride
            joint_certainty += certainty
            joint += (belief - joint) * ((certainty << 12) // joint_certainty) >> 12
            row = last
            end = here
            stride = 0 - width
        beliefs[2 * arm] += joint * weight
        beliefs[2 * arm + 1] += (1 << 20) // joint_certainty * weight
    return None


@micropython.viper
def find_step(profile: ptr32, flat: ptr32, pull: int, step: ptr32) -> object:
    """Make `step` of the bins on either side of the edge that explains most."""
    width = profile[_WIDTH]
    last = _TABLE + (profile[_BINS] - 1) * width
    for column in range(_TABLE + 1, _TABLE + width):
        step[width + column] = 0
    record = -1
    found = row = _TABLE
    while row < last:
        explained = 0
        for column in range(_TABLE + 1, _TABLE + width):
            cell = step[width + column] + profile[row - _TABLE + column]
            step[width + column] = cell
            lower = cell >> _TRIALS
            trials = flat[column] >> _TRIALS
            if lower and lower < trials:
                lean = (cell & _SUM) * trials - (flat[column] & _SUM) * lower
                lean = lean if lean > 0 else 0 - lean
                explained += lean // trials * (lean // (lower * (trials - lower) + (pull * trials >> 8)))
        if explained > record:
            record = explained
            found = row
            for column in range(_TABLE + 1, _TABLE + width):
                step[column] = step[width + column]
        row += width
    step[_CLUE] = profile[_CLUE]
    step[_BINS] = 2
    step[_TABLE] = profile[found]
    return None


@micropython.viper
def sharpen(
    window: ptr32, step: ptr32, order: ptr8, flat: ptr32, reach: int, split: int, low: int, high: int
) -> object:
    """Move a step to the likeliest gap between two trials, at most `reach` positions away, and finish it."""
    width = step[_WIDTH]
    # For now the second bin holds each arm's two means.
    for column in range(_TABLE + 1, _TABLE + width):
        lower = step[column]
        upper = flat[column] - lower
        step[width + column] = 0
        if lower and upper:
            step[width + column] = (lower & _SUM) // (lower >> _TRIALS) << 12 | (upper & _SUM) // (
                upper >> _TRIALS
            )
    start = step[_CLUE] * _SLOTS
    values = _VALUES + start
    sifted = _VALUES + split * _SLOTS
    chosen = found = start + int(under(window, order, step[_CLUE], step[_TABLE]))
    first = found - reach if found - reach > start else start
    last = found + reach if found + reach < start + window[_HELD] else start + window[_HELD]
    gain = 0
    record = 0 - (1 << 29)
    for at in range(first + 1, last):
        slot = order[at - 1]
        if split < 0 or low <= window[sifted + slot] < high:
            outcome = window[_REWARDS + slot]
            lower = step[_TABLE + width + 1 + (outcome & 15)] >> 12
            upper = step[_TABLE + width + 1 + (outcome & 15)] & 0xFFF
            reward = ((outcome >> 4) - window[_REWARD_CENTRE] >> window[_REWARD_SHIFT]) + _FULL
            gain += (lower - upper) * (2 * reward - lower - upper) >> 2
        if gain > record and window[values + order[at]] > window[values + slot]:
            record = gain
            chosen = at
    for at in range(found if chosen > found else chosen, chosen if chosen > found else found):
        slot = order[at]
        if split < 0 or low <= window[sifted + slot] < high:
            outcome = window[_REWARDS + slot]
            cell = ((outcome >> 4) - window[_REWARD_CENTRE] >> window[_REWARD_SHIFT]) + _FULL + _ONE_TRIAL
            step[_TABLE + 1 + (outcome & 15)] += cell if chosen > found else 0 - cell
    value = window[values + order[chosen]]
    step[_TABLE] = value - (value - window[values + order[chosen - 1]] >> 1)
    for column in range(_TABLE + 1, _TABLE + width):
        step[width + column] = flat[column] - step[column]
    return None
