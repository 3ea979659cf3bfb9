"""Fractions of integers. No intermediate value reaches 2**30 within the stated limits."""

from tropism.native import micropython


@micropython.viper
def times(value: int, share: int) -> int:
    """`value` * `share` / 2**28, rounded down, for a `value` below 2**29 and a `share` up to 2**28."""
    high = value >> 14
    low = value & 0x3FFF
    middle = high * (share & 0x3FFF) + low * (share >> 14) + (low * (share & 0x3FFF) >> 14)
    return high * (share >> 14) + (middle >> 14)


@micropython.viper
def towards(old: int, new: int, share: int) -> int:
    """`old` moved `share` / 2**28 of the way to `new`. It rounds towards `new`, so it never stalls short."""
    if new > old:
        return new - int(times(new - old, (1 << 28) - share))
    return new + int(times(old - new, (1 << 28) - share))
