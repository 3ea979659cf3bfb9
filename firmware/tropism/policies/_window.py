"""The trials that `Contextual` remembers: the last 240, in a ring of slots and in order of each clue.

They stand in one array of words. `order` lists the slots by each clue's value in turn.
A clue's frame is a centre and a shift, which scale its usual values to at most _FULL either way.
The rewards' frame scales every one of them to lie from 0 to 2 * _FULL.
"""

from array import array

from tropism.native import const, micropython, ptr8, ptr32

_ARMS = const(0)
_CLUES = const(1)
_HELD = const(2)  # how many trials
_NEXT = const(3)  # the slot to fill
_LOWEST = const(4)  # of the rewards, when they were last looked over, and since
_HIGHEST = const(5)
_REWARD_CENTRE = const(6)
_REWARD_SHIFT = const(7)
_FRAMES = const(8)  # each clue's centre, and its shift plus _FINEST
_REWARDS = const(24)  # for each slot, its reward in levels * 16 + its arm
_SLOTS = const(240)
_VALUES = const(_REWARDS + _SLOTS)  # for each clue and slot, from 0 to 2**30 - 1

_FULL = const(1023)
_ROOMY = const(700)  # what a new frame scales the usual values to, at most
_CRAMPED = const(128)
_FINEST = const(9)


def zeros(length: int) -> ptr32:
    return ptr32(array("i", bytes(4 * length)))


def new_window(arms: int, clues: int) -> "tuple[ptr32, ptr8]":
    window = zeros(_VALUES + clues * _SLOTS)
    window[_ARMS], window[_CLUES] = arms, clues
    return window, ptr8(bytearray(clues * _SLOTS))


def slot_of(window: ptr32, age: int) -> int:
    """Of the trial that has `age` newer ones."""
    return (window[_NEXT] - 1 - age) % _SLOTS


def nth(window: ptr32, order: ptr8, clue: int, position: int) -> int:
    return window[_VALUES + clue * _SLOTS + order[clue * _SLOTS + position]]


def usual_span(window: ptr32, order: ptr8, clue: int) -> int:
    strays = window[_HELD] >> 4
    return nth(window, order, clue, window[_HELD] - 1 - strays) - nth(window, order, clue, strays)


def halve(window: ptr32, clue: int) -> None:
    """Make room for larger readings: bring every value of `clue` halfway to the middle."""
    for place in range(_VALUES + clue * _SLOTS, _VALUES + (clue + 1) * _SLOTS):
        window[place] = (window[place] >> 1) + (1 << 28)


@micropython.viper
def under(window: ptr32, order: ptr8, clue: int, value: int) -> int:
    """How many trials are under `value`."""
    start = clue * _SLOTS
    low = 0
    high = window[_HELD]
    while low < high:
        middle = low + high >> 1
        if window[_VALUES + start + order[start + middle]] < value:
            low = middle + 1
        else:
            high = middle
    return low


@micropython.viper
def insert(window: ptr32, order: ptr8, point: ptr32, outcome: int) -> object:
    """Remember a trial, in place of the oldest if need be. `outcome` is its word of _REWARDS."""
    slot = window[_NEXT]
    for clue in range(window[_CLUES]):
        start = clue * _SLOTS
        values = _VALUES + start
        at = end = start + window[_HELD]
        if window[_HELD] == _SLOTS:
            end -= 1
            at = start + int(under(window, order, clue, window[values + slot]))
            while order[at] != slot:
                at += 1
        value = point[clue]
        window[values + slot] = value
        while at > start and window[values + order[at - 1]] > value:
            order[at] = order[at - 1]
            at -= 1
        while at < end and window[values + order[at + 1]] < value:
            order[at] = order[at + 1]
            at += 1
        order[at] = slot
    window[_REWARDS + slot] = outcome
    window[_NEXT] = (slot + 1) % _SLOTS
    if window[_HELD] < _SLOTS:
        window[_HELD] += 1
    return None


@micropython.viper
def keep(window: ptr32, order: ptr8, count: int) -> object:
    """Forget all but the newest `count` trials."""
    newest = window[_NEXT] + _SLOTS - 1
    for clue in range(window[_CLUES]):
        kept = start = clue * _SLOTS
        for at in range(start, start + window[_HELD]):
            if (newest - order[at]) % _SLOTS < count:
                order[kept] = order[at]
                kept += 1
    if count < window[_HELD]:
        window[_HELD] = count
    return None


@micropython.viper
def frame_rewards(window: ptr32, look_over: int) -> int:
    """Take in the newest reward, or look over them all. Returns 1 if their frame had to change."""
    slot = window[_NEXT]
    if look_over:
        window[_LOWEST] = 1 << 26
        window[_HIGHEST] = 0
    for _ in range(window[_HELD] if look_over else 1):
        slot = (slot if slot else _SLOTS) - 1
        level = window[_REWARDS + slot] >> 4
        if level < window[_LOWEST]:
            window[_LOWEST] = level
        if level > window[_HIGHEST]:
            window[_HIGHEST] = level
    lowest = window[_LOWEST]
    highest = window[_HIGHEST]
    shift = window[_REWARD_SHIFT]
    reach = _FULL << shift
    cramped = 1 if shift > 0 and highest - lowest >> shift < 2 * _CRAMPED else 0
    if (
        window[_REWARD_CENTRE] - reach <= lowest
        and highest <= window[_REWARD_CENTRE] + reach
        and cramped == 0
    ):
        return 0
    shift = 0
    while highest - lowest >> shift > 2 * _ROOMY:
        shift += 1
    window[_REWARD_CENTRE] = lowest + highest >> 1
    window[_REWARD_SHIFT] = shift
    return 1


@micropython.viper
def frame_clues(window: ptr32, order: ptr8, afresh: int) -> int:
    """Give a new frame to each clue that has outgrown its own, or to all. Returns 1 if any has changed."""
    changed = 0
    last = window[_HELD] - 1
    for clue in range(window[_CLUES]):
        start = clue * _SLOTS
        values = _VALUES + start
        frame = _FRAMES + 2 * clue
        centre = window[frame]
        shift = window[frame + 1] - _FINEST
        low = window[values + order[start + (last >> 4)]]
        high = window[values + order[start + last - (last >> 4)]]
        if afresh == 0 and window[values + order[start + (last >> 2)]] <= centre:
            reach = centre - low if centre - low > high - centre else high - centre
            reach = reach >> shift if shift >= 0 else reach << 0 - shift if reach < _FULL else _FULL
            if centre - 1 <= window[values + order[start + last - (last >> 2)]] and _CRAMPED <= reach < _FULL:
                continue
        centre = window[values + order[start + (last + 1 >> 1)]]
        if centre == window[values + order[start]]:
            centre += 1  # so that some trial is under it
        reach = centre - low if centre - low > high - centre else high - centre
        shift = _FINEST
        while reach > _ROOMY:
            reach >>= 1
            shift += 1
        while reach * 2 <= _ROOMY and shift > 0:
            reach <<= 1
            shift -= 1
        if centre != window[frame] or shift != window[frame + 1]:
            changed = 1
        window[frame] = centre
        window[frame + 1] = shift
    return changed
