"""The default policy, made for a few hundred trials, rewards of unknown size and a world that changes.

It measures everything in deviations: the noise of rewards about their arms' estimates, pooled over
all arms. So the declared range plays no part. docs/policies.md gives the rule in words.
"""

from tropism.native import const, micropython, ptr32
from tropism.policies._base import Policy, best, count_try
from tropism.policies._stepping import move_estimate, towards
from tropism.policies.greedy import Greedy

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.policies._loading import Saved
    from tropism.policies.greedy import Initial

_CHANGES = const(3)
_CLOCK = const(4)  # selects, modulo 2**29
# These, and a row's words from _SCORE to _FALL, start afresh when the world changes.
_AGE = const(5)  # selects
_NOISE = const(6)  # the root mean square of errors, in eighths of a level
_ERRORS = const(7)  # how many errors that rests on
_LOWEST = const(8)  # the least of the arms' first rewards, counted down from the top of the range
_HIGHEST = const(9)
_DEVIATION = const(10)  # the noise in levels, with an allowance while it rests on few errors
_END = const(12)
_SPAN = const(13)
_OWED = const(16)
_LEARNS = const(18)
_STEP = const(21)
_ROWS = const(22)

_TRIES = const(0)
_COUNT = const(1)
_MEAN = const(2)
_SCORE = const(4)
_CARRY = const(5)  # the remainder that keeps _SCORE from stalling
_SAMPLES = const(6)
_TRIED = const(7)
_RISE = const(8)  # the cumulative sums of surprise, in sixteenths of a deviation
_FALL = const(9)
_TRIED_AT = const(10)  # by _CLOCK
_INDEX = const(11)
_PRIOR = const(14)
_ROW = const(16)
_CAP = const(1 << 29)

_BONUS = const(7)  # deviations, over tries + _HEAD_START
_HEAD_START = const(3)
_PATIENCE = const(40)  # selects per arm, plus a quarter of the age, after which an idle arm is due
_TRUST = const(4)  # deviations, plus one per 16 samples, beyond which an error is cut short
_ASTONISHING = const(48)  # a surprise that earns a second try at once
_MOST_SURPRISE = const(40)
_USUAL_SURPRISE = const(8)
_ALARM = const(152)
_MOST_SAMPLES = const(1024)
_MOST_ERRORS = const(256)
_OLDEST = const(2048)
_LEAST_DEVIATION = const(32)  # levels, so that equal arms take turns


@micropython.viper
def _rank(words: ptr32) -> object:
    row = _ROWS
    width = _BONUS * (words[_DEVIATION] + _LEAST_DEVIATION)
    arms = (words[_END] - _ROWS) // _ROW
    usual_patience = _PATIENCE * arms + (words[_AGE] >> 2)
    while row < words[_END]:
        tried = words[row + _TRIED]
        patience = usual_patience
        if words[row + _SAMPLES] == 0 and words[row + _TRIES] | words[_OWED] | words[_CHANGES]:
            # Due at once if untried, unless it has a prior. Then ever more rarely: a reward can be lost.
            patience = 2 * arms * tried * tried
        if words[_CLOCK] - words[row + _TRIED_AT] & _CAP - 1 >= patience:
            words[row + _INDEX] = words[row + _SCORE] + words[_SPAN] + width
        else:
            words[row + _INDEX] = words[row + _SCORE] + width // (tried + _HEAD_START)
        row += _ROW
    return None


@micropython.viper
def _notices_change(words: ptr32, row: int, surprise: int) -> int:
    """A two-sided CUSUM. If it fires, all that was learned is dropped."""
    for column in range(_RISE, _FALL + 1):
        evidence = words[row + column] + surprise - _USUAL_SURPRISE
        words[row + column] = evidence if evidence > 0 else 0
        if evidence > _ALARM:
            for place in range(_AGE, _DEVIATION + 1):
                words[place] = 0
            for place in range(words[_END] - _ROWS):
                if _SCORE <= place % _ROW <= _FALL:
                    words[_ROWS + place] = 0
            if words[_CHANGES] < _CAP:
                words[_CHANGES] += 1
            return 1
        surprise = 0 - surprise
    return 0


@micropython.viper
def _add_error(words: ptr32, size: int) -> object:
    """Bring an error of `size` eighths of a level into the noise."""
    noise = words[_NOISE]
    if words[_ERRORS] < _MOST_ERRORS:
        words[_ERRORS] += 1
    # Squares fit only if both keep just their leading 14 bits.
    root = size if size > noise else noise
    shift = 0
    while root >= 0x4000:
        root >>= 1
        shift += 1
    noise >>= shift
    size >>= shift
    square = noise * noise + (size * size - noise * noise) // words[_ERRORS] + noise
    while root * root > square:
        root = root + square // root >> 1
    words[_NOISE] = root << shift
    return None


class AdaptiveUCB(Greedy):
    """Plays the highest estimate + 7 deviations / (tries + 3), and needs no tuning.

    It cuts outliers short, looks in on idle arms, and starts afresh when an arm's rewards change.
    """

    def __init__(
        self,
        arms: int,
        rewards: "Sequence[int]" = (0, 1000),
        seed: int = 0,
        *,
        initial: "Initial" = None,
        step: "float | None" = None,
    ) -> None:
        super().__init__(arms, rewards, seed, initial=initial, step=step)
        self.words[_LEARNS] = 1
        self._learn = self._learn  # type: ignore[method-assign]

    @micropython.viper
    def select(self) -> int:
        words = ptr32(self.words)
        _rank(words)
        row = int(best(words, _INDEX))
        words[_CLOCK] = words[_CLOCK] + 1 & _CAP - 1
        words[row + _TRIED_AT] = words[_CLOCK]
        if words[_AGE] < _OLDEST:
            words[_AGE] += 1
        if words[row + _TRIED] < _MOST_SAMPLES:
            words[row + _TRIED] += 1
        return int(count_try(words, row))

    def cancel(self, arm: int) -> None:
        words, row = self.words, self._row(arm)
        if self.tries(arm) > self.count(arm) and words[row + _TRIED] > words[row + _SAMPLES]:
            words[row + _TRIED] -= 1
        super().cancel(arm)

    def estimate(self, arm: int) -> "int | None":
        if (self.count(arm) or self.changes()) and not self.words[self._row(arm) + _SAMPLES]:
            return None
        return super().estimate(arm)

    def bonus(self, arm: int) -> "int | None":
        """More than the whole range for an arm that is due a try."""
        row = self._row(arm)
        _rank(self.words)
        return self._fine(self.words[row + _INDEX] - self.words[row + _SCORE])

    def changes(self) -> int:
        return self.words[_CHANGES]

    @micropython.viper
    def _learn(self, row: int, level: int) -> object:
        words = ptr32(self.words)
        samples = words[row + _SAMPLES]
        if samples:
            score = words[row + _SCORE]
            sign = 1 if level > score else -1
            size = (level - score) * sign
            deviation = words[_DEVIATION]
            # Part of an error is the estimate's own: about sqrt(n / (n + 1)) of it is noise.
            halves = 2 * samples + 2
            surprise = (size - size // halves) // (deviation + _LEAST_DEVIATION >> 4)
            trust = _TRUST + (samples >> 4)
            if size // trust > deviation > 0 and words[_ERRORS] > 2:
                size = trust * deviation
            if surprise * sign > _ASTONISHING:
                words[row + _TRIED_AT] = words[_CLOCK] + 1 + (_CAP >> 1) & _CAP - 1
            if surprise > _MOST_SURPRISE:
                surprise = _MOST_SURPRISE
            if int(_notices_change(words, row, surprise * sign)):
                samples = 0
            else:
                _add_error(words, size - size // halves << 3)
                if words[_STEP]:
                    words[row + _SCORE] = int(towards(score, score + size * sign, words[_STEP]))
                else:
                    size = size * sign + words[row + _CARRY]
                    words[row + _SCORE] = score + size // (samples + 1)
                    words[row + _CARRY] = size % (samples + 1)
        if samples == 0:
            words[row + _SCORE] = level
            if words[row + _COUNT] == 1:
                move_estimate(words, row, level)
            if level > words[_HIGHEST]:
                words[_HIGHEST] = level
            if words[_SPAN] - level > words[_LOWEST]:
                words[_LOWEST] = words[_SPAN] - level
        if samples < _MOST_SAMPLES:
            samples += 1
            words[row + _SAMPLES] = samples
        if words[row + _TRIED] < samples:
            words[row + _TRIED] = samples
        spread = words[_HIGHEST] + words[_LOWEST] - words[_SPAN]
        words[_DEVIATION] = (words[_NOISE] >> 3) + (spread // (words[_ERRORS] + 4) if spread > 0 else 0)
        return None

    def _refresh(self) -> None:
        Policy._refresh(self)
        words = self.words
        for row in range(_ROWS, words[_END], _ROW):
            if not words[row + _TRIES] and not words[_CHANGES]:
                words[row + _SCORE] = max(0, words[row + _PRIOR] - 1)

    def _saved(self) -> "Saved":
        span = self.words[_SPAN]
        return (
            (_CHANGES, _CAP),
            (_CLOCK, _CAP - 1),
            (_AGE, _OLDEST),
            (_NOISE, span * 8),
            (_ERRORS, _MOST_ERRORS),
            (_LOWEST, span),
            (_HIGHEST, span),
            (_DEVIATION, span + span // 4),
        ), (
            (_SCORE, span),
            (_CARRY, _MOST_SAMPLES),
            (_SAMPLES, _MOST_SAMPLES),
            (_TRIED, _MOST_SAMPLES),
            (_RISE, _ALARM),
            (_FALL, _ALARM),
            (_TRIED_AT, _CAP - 1),
        )

    def _adopt(self, rows: "list[int]") -> None:
        """Each mean becomes a first reward, with the weight of all that it stands for."""
        words = self.words
        for row in rows:
            if words[row + _COUNT]:
                self._learn(row, words[row + _MEAN])
            words[row + _SCORE] = words[row + _MEAN]
            words[row + _SAMPLES] = min(words[row + _COUNT], _MOST_SAMPLES)
            words[row + _TRIED] = min(words[row + _TRIES], _MOST_SAMPLES)
            words[row + _TRIED_AT] = words[_CLOCK]
