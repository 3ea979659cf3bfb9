"""Checks on what a user passes to a policy. Floats become integers here, and go no further."""


def whole(name: str, value: object, low: int, high: int) -> int:
    """`value`, if it is an integer from `low` to `high`."""
    if not isinstance(value, int) and not hasattr(value, "__index__") and type(value) is not bool:
        raise ValueError("%s must be a whole number from %d to %d, not %s" % (name, low, high, _kind(value)))
    if not low <= value <= high:  # type: ignore[operator]
        raise ValueError("%s must be from %d to %d, not %s" % (name, low, high, value))
    return int(value)  # type: ignore[call-overload, no-any-return, unused-ignore]


def fixed(name: str, value: object, unit: int, low: int, high: int) -> int:
    """`value` as a count of 1/`unit`, if that count is from `low` to `high`."""
    limits = "%s must be a number from %s to %s" % (name, decimal(low, unit), decimal(high, unit))
    if isinstance(value, bool) or not (isinstance(value, (int, float)) or hasattr(value, "__float__")):
        raise ValueError("%s, not %s" % (limits, _kind(value)))
    number: float = value  # type: ignore[assignment]
    # This also refuses NaN. The whole part is set aside because a board's floats hold only seven digits.
    if low // unit <= number <= -(-high // unit):
        count = int(number) * unit + round((number - int(number)) * unit)
        if low <= count <= high:
            return count
    raise ValueError(limits)


def decimal(count: int, unit: int) -> "int | str":
    """`count` / `unit` exactly: an integer if it is one, else decimal text. `unit` is a power of ten."""
    if count % unit == 0:
        return count // unit
    digits = str(unit + abs(count) % unit)[1:].rstrip("0")
    return "%s%d.%s" % ("-" if count < 0 else "", abs(count) // unit, digits)


def _kind(value: object) -> str:
    return "None" if value is None else "a " + type(value).__name__
