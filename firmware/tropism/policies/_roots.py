"""Square roots and logarithms in integers. No intermediate value reaches 2**30."""

from tropism.native import const, micropython

_LN_2 = const(11629080)  # in 1/2**24


@micropython.viper
def root(value: int) -> int:
    """The square root, rounded down, of a `value` below 2**30."""
    result = 0
    bit = 0x4000
    while bit:
        result += bit
        if result * result > value:
            result -= bit
        bit >>= 1
    return result


@micropython.viper
def log(value: int) -> int:
    """The natural logarithm in 1/2**24, within 0.0003, of a `value` from 1 to 2**30 - 1."""
    exponent = 14
    while value >= 0x8000:
        value >>= 1
        exponent += 1
    while value < 0x4000:
        value <<= 1
        exponent -= 1
    # ln x = 2 (z + z**3 / 3 + z**5 / 5 + ...), where z = (x - 1) / (x + 1) is below 1/3.
    z = (value - 0x4000 << 16) // (value + 0x4000)
    square = z * z >> 16
    return exponent * _LN_2 + (z << 9) + (z * (square * (21845 + (square * 7 >> 5)) >> 16) >> 7)
