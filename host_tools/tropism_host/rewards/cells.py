"""What one cell of a reward table, or one JSON value, means."""

import json
import math
import re
from typing import NamedTuple

MAX_REWARD = 32_767
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)
_NO_NUMBER = re.compile(r"|[+-]?(nan|inf|infinity)|none|null|n/?a|true|false|#[a-z/0]+[!?]?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]?([.,])[0-9]{3}")
_FINE_SCALE = 100
_COARSE = 0.5 / _FINE_SCALE


class Unusable(ValueError):
    """A line that teaches nothing. The message says why."""


class NoNumber(Unusable):
    """What programs and spreadsheets write for the lack of a number, such as NaN."""


class Amount(NamedTuple):
    value: float
    text: str
    maybe_thousands: bool = False


def is_amount(text: str) -> bool:
    """Whether `text` is a number, or what programs and spreadsheets write for the lack of one."""
    return bool(_NUMBER.fullmatch(text) or _NO_NUMBER.fullmatch(text)) or text.lower() == "skip"


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:37] + "...")


def read_amount(text: str, commas_are_usual: bool = False) -> Amount | None:
    """None stands for `skip`. Where decimal commas are usual, a point may group thousands."""
    if text.lower() == "skip":
        return None
    if not text:
        raise Unusable("the reward is empty; write a number, or skip")
    if not _NUMBER.fullmatch(text) or not math.isfinite(value := float(text.replace(",", "."))):
        kind = NoNumber if is_amount(text) else Unusable
        raise kind(f"the reward {quoted(text)} is not a number")
    grouped = _THOUSANDS.fullmatch(text)
    return Amount(value, text[:40], grouped is not None and (grouped[1] == "," or commas_are_usual))


def as_text(value: object) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value)


class Scale:
    """Turns a source's numbers into the whole rewards that a robot takes."""

    def __init__(self, factor: float | None) -> None:
        self._factor = factor
        self._fractions = self._beyond_one = False

    def notice(self, amount: Amount) -> None:
        self._fractions |= 0 < abs(amount.value) < 1
        self._beyond_one |= abs(amount.value) > 1

    def apply(self, amount: Amount, highest: int) -> tuple[int, bool]:
        """The reward, and whether it had to be rounded. `highest` is the top of the robot's ranges."""
        factor = self._factor or 1
        exact = amount.value * factor
        if amount.maybe_thousands and abs(exact) * 1000 <= MAX_REWARD:
            raise Unusable(f"{amount.text} may be a decimal or thousands; write it without the separator")
        if abs(exact) > MAX_REWARD:
            raise Unusable(f"the reward {exact:g} is outside the state's rewards")
        reward = round(exact)
        is_whole = math.isclose(exact, reward, rel_tol=1e-12)
        if self._factor is None:
            cure = f"state a scale: --scale {max(highest, _FINE_SCALE)} makes 1.0 that much"
            cure += "" if highest >= _FINE_SCALE else ", if the state's rewards= are widened to match"
            if not is_whole:
                raise Unusable(f"{amount.text} is a decimal, and the robot takes whole numbers; {cure}")
            if abs(reward) == 1 < highest and not self._beyond_one:
                if self._fractions:
                    raise Unusable(f"{amount.text} stands among decimals from 0 to 1; {cure}")
                if highest >= _FINE_SCALE and not amount.text.lstrip("+-").isdigit():
                    raise Unusable(f"{amount.text} may be full marks, or 1 out of {highest}; {cure}")
        elif abs(factor) < _FINE_SCALE and not math.isclose(exact, reward, rel_tol=_COARSE):
            raise Unusable(
                f"{amount.text} at --scale {factor:g} is {exact:g}, too coarse as {reward}; "
                f"use a scale of {_FINE_SCALE} or more, and rewards= to match"
            )
        return reward, not is_whole
