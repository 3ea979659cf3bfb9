"""Fractions of integers. No intermediate value reaches 2**30 within the stated limits."""

from tropism.native import micropython


@micropython.viper
def times(value: int, share: int) -> int:
    """`value` * `share` / 2**28, rounded down, for a `value` below 2**29 and a `share` up to 2**28."""
    high = value >> 14
    low = value & 0x3FFF
    middle = high * (share & 0x3FFF) + low * (share >> 14) + (low * (share & 0x3FFF) >> 14)
    return high * (share >> 14) + (middle >> 14)
