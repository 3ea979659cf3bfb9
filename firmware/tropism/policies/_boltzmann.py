"""Choice in proportion to exp(value / temperature)."""

from tropism.native import const, micropython, ptr32
from tropism.policies._lottery import draw
from tropism.policies._parameters import number

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from tropism.policies._base import Policy

# A value that is short of the highest by d has its weight halved (d << _BOOST) * _RATE / 2**44 times.
_RATE = const(3)
_BOOST = const(4)
_HOPELESS = const(5)  # the shortfall at which nothing is left to halve
_END = const(12)
_SHIFT = const(14)
_ROWS = const(22)
_WEIGHT = const(5)
_ROW = const(16)
_HALVINGS = const(23)


def set_temperature(policy: "Policy", temperature: "float | None", coarseness: int) -> None:
    """Prepare `soft_draw` for values in 2**`coarseness` levels. The default is a tenth of the range."""
    words = policy.words
    low, high = policy.rewards
    fine = (high - low) * 100
    if temperature is not None:
        fine = number(policy, "temperature", temperature, 1000, 1, 65534000)
    rate = (1442695 << 44 + coarseness) // (1000000 * fine << words[_SHIFT])  # 1.442695 is log2(e)
    words[_HOPELESS] = min((_HALVINGS << 44) // rate, 1 << 29)
    while rate > 1 << 28:
        rate >>= 1
        words[_BOOST] += 1
    words[_RATE] = rate


@micropython.viper
def soft_draw(words: ptr32, column: int) -> int:
    """A row, by the values in `column`, which are below 2**29. No weight falls below 1/2**23 of the top."""
    row = _ROWS
    top = 0
    while row < words[_END]:
        if words[row + column] > top:
            top = words[row + column]
        row += _ROW
    rate_high = words[_RATE] >> 14
    rate_low = words[_RATE] & 0x3FFF
    while row > _ROWS:
        row -= _ROW
        shortfall = top - words[row + column]
        weight = 1
        if shortfall <= words[_HOPELESS]:
            # `times`, spelled out: to call it for each arm would take as long as all the rest.
            shortfall <<= words[_BOOST]
            high = shortfall >> 14
            low = shortfall & 0x3FFF
            halvings = high * rate_high + (high * rate_low + low * rate_high + (low * rate_low >> 14) >> 14)
            # A cubic for 2**-x from 0 to 1, in 1/2**15, within 0.0002.
            x = (halvings & 0xFFFF) >> 1
            power = 32768 - (x * (22659 - (x * (7573 - (x * 1298 >> 15)) >> 15)) >> 15)
            weight += power << 8 >> (halvings >> 16)
        words[row + _WEIGHT] = weight
    return int(draw(words))
