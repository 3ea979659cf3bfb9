"""The policy that learns which arm suits which readings. docs/clues.md gives the rule in words."""

from tropism.native import const, micropython, ptr32
from tropism.policies._base import Policy, best, kind_of, whole
from tropism.policies._models import Models
from tropism.policies._roots import log, root
from tropism.policies._silence import hear
from tropism.policies._window import Window, zeros

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.policies._loading import Rows, Saved

_ROUND = const(2)
_CHANGES = const(3)
_NOISE = const(4)  # the mean squared error of recent predictions, scaled as the window's rewards are
_ERRORS = const(5)  # how many errors that rests on
_RISE = const(6)  # the cumulative sums of surprise, in sixteenths of a deviation
_FALL = const(7)
_SINCE = const(2)  # this far on from each: the trials since it was 0
_END = const(12)
_SPAN = const(13)
_SHIFT = const(14)
_PLAYS = const(15)
_LEARNS = const(18)
_ROWS = const(22)

_TRIES = const(0)
_COUNT = const(1)
_MEAN = const(2)
_SCORE = const(4)
_TAG = const(5)  # the arm's number in the trials that were saved with it, plus one
_INDEX = const(11)
_SILENT = const(12)
_IGNORED = const(13)
_ROW = const(16)
_CAP = const(1 << 29)

_SLOTS = const(256)
_FULL = const(1023)
_FINEST = const(9)
_MOST_ARMS = const(16)
_MOST_CLUES = const(8)
_MIDDLE = const(1 << 29)  # the value that stands for a clue's origin
_FARTHEST = const(_MIDDLE - 2)
_LEAST_NOISE = const(24)
_MOST_NOISE = const(1 << 22)
_MOST_ERRORS = const(50)
_MOST_SURPRISE = const(40)
_USUAL_SURPRISE = const(9)
_ALARM = const(140)
_LONGEST_SILENCE = const(1024)


class Contextual(Policy):
    """Learns from its last 256 trials how each arm's reward depends on `clues` readings, in any units.

    It plays the highest estimate + 1.25 standard errors, and forgets what came before a change.
    """

    uses_clues = True

    def __init__(self, arms: int, rewards: "Sequence[int]" = (0, 1000), seed: int = 0, *, clues: int = 0) -> None:
        super().__init__(whole("the arms or behaviours of Contextual", arms, 1, _MOST_ARMS), rewards, seed)
        if clues == 0:
            raise ValueError("Contextual needs clues: give its state clues=[...], or give it clues=n")
        self.clues = self._settings["clues"] = whole("the number of clues", clues, 1, _MOST_CLUES)
        self.words[_ROUND] = self.words[_LEARNS] = 1
        self._window = Window(self.arms, self.clues)
        self._models = Models(self._window)
        self._readings = [0] * self.clues
        # A reading is remembered as (reading - origin) >> coarseness. Both stay 0 for readings under 2**29.
        self._origins, self._coarseness = [0] * self.clues, [0] * self.clues
        self._point = zeros(self.clues + 1)
        self._deviation = 0
        self._predicted = False
        self._refresh()

    def select(self, readings: "Sequence[int]") -> int:  # type: ignore[override]
        """Choose an arm for these readings. That counts as a try of it."""
        self._read(readings)
        arm = Policy.select(self)
        if self.words[_ROWS + arm * _ROW + _SILENT] < _LONGEST_SILENCE:
            self.words[_ROWS + arm * _ROW + _SILENT] += 1
        return arm

    def update(self, arm: int, reward: int, readings: "Sequence[int]") -> None:  # type: ignore[override]
        """Learn that `arm` earned `reward` in a trial that opened with these readings."""
        self._read(readings)
        Policy.update(self, arm, reward)

    def cancel(self, arm: int) -> None:
        words, row = self.words, self._row(arm)
        if words[row + _TRIES] > words[row + _COUNT] and words[row + _SILENT]:
            words[row + _SILENT] -= 1
        super().cancel(arm)

    def best(self, readings: "Sequence[int]") -> int:
        """The arm that is expected to earn most, of those that have had a reward. It changes nothing."""
        self._read(readings)
        self._rank()
        chosen, top = 0, -1
        for arm in range(self.arms):
            row = _ROWS + arm * _ROW
            if self._window.count and not self._window.trials_of(arm):
                continue
            if self.words[row + _COUNT] and self.words[row + _SCORE] > top:
                chosen, top = arm, self.words[row + _SCORE]
        return chosen

    def beliefs(self, readings: "Sequence[int]") -> "list[tuple[int, int]]":
        """Each arm's estimate and bonus at these readings, in thousandths. It changes nothing."""
        self._read(readings)
        self._rank()
        words, bottom = self.words, self.rewards[0] * 1000
        return [
            (bottom + self._fine(words[row + _SCORE]), self._fine(words[row + _INDEX] - words[row + _SCORE]))
            for row in range(_ROWS, words[_END], _ROW)
        ]

    def remembered(self) -> "list[tuple[int, int, list[int]]]":
        """The arm, the reward in thousandths and the readings of each trial that it goes by, oldest first."""
        window, trials = self._window, []
        for age in range(window.count - 1, -1, -1):
            slot = window.slot(age)
            readings = [
                (window.values[clue * _SLOTS + slot] - _MIDDLE << self._coarseness[clue]) + self._origins[clue]
                for clue in range(self.clues)
            ]
            fine = self.rewards[0] * 1000 + self._fine(window.values[self.clues * _SLOTS + slot])
            trials.append((window.arm_of[slot], fine, readings))
        return trials

    def changes(self) -> int:
        return self.words[_CHANGES]

    def dump(self) -> "tuple[list[int], list[list[int]]]":
        """The shared words go on with each clue's origin and coarseness, the frames, and the trials."""
        shared, rows = super().dump()
        window = self._window
        shared += self._origins + self._coarseness
        for place in range(2 * self.clues + 2):
            shared.append(window.frames[place])
        for age in range(window.count - 1, -1, -1):
            slot = window.slot(age)
            fine = window.values[self.clues * _SLOTS + slot] >> self.words[_SHIFT]
            shared.append(fine * _MOST_ARMS + window.arm_of[slot])
            for clue in range(self.clues):
                shared.append(window.values[clue * _SLOTS + slot] - _MIDDLE)
        return shared, rows

    def load(self, shared: "Sequence[int] | None", rows: "Rows") -> None:
        """The trials of an arm whose row is missing, or has only its tallies, are dropped."""
        from tropism.policies._loading import check

        clues, window, words = self.clues, self._window, self.words
        origins = len(self._layout()[0])
        frames = origins + 2 * clues
        trials = frames + 2 * clues + 2
        if shared is None:
            super().load(None, rows)
            window.keep(0)
            return
        if not 0 <= len(shared) - trials <= _SLOTS * (clues + 1) or (len(shared) - trials) % (clues + 1):
            raise ValueError("the saved words are not this policy's")
        for place in range(origins, len(shared)):
            if place < origins + clues:
                low, high = -(1 << 1024), 1 << 1024
            elif place < frames:
                low, high = 0, 1024
            elif place < trials:
                low, high = 0, 31 if (place - frames) % 2 else 2 * _MIDDLE - 1
            elif (place - trials) % (clues + 1):
                low, high = -_FARTHEST, _FARTHEST
            else:
                low, high = 0, ((words[_SPAN] >> words[_SHIFT]) + 1) * _MOST_ARMS - 1
            check("word", shared[place], low, high)
        super().load(shared[:origins], rows)

        self._origins = list(shared[origins : origins + clues])
        self._coarseness = list(shared[origins + clues : frames])
        arms = {row[3] - 1: arm for arm, row in enumerate(rows) if row and len(row) > 3}
        window.keep(0)
        for place in range(trials, len(shared), clues + 1):
            fine, tag = divmod(shared[place], _MOST_ARMS)
            if tag in arms:
                for clue in range(clues):
                    self._point[clue] = shared[place + 1 + clue] + _MIDDLE
                self._point[clues] = fine << words[_SHIFT]
                window.insert(arms[tag], self._point)
        window.restore(shared[frames:trials])
        self._fit()

    def _read(self, readings: "Sequence[int]") -> None:
        try:
            given = len(readings)
        except TypeError:
            raise ValueError("the readings must be a list of whole numbers, not %s" % kind_of(readings))
        if given != self.clues:
            raise ValueError("there must be one reading for each of %d clues, not %d" % (self.clues, given))
        for clue in range(given):
            reading = readings[clue]
            if not isinstance(reading, int):
                if type(reading) is not bool and not hasattr(reading, "__index__"):
                    raise ValueError("a reading must be a whole number, not %s" % kind_of(reading))
                reading = int(reading)
            if reading != self._readings[clue]:
                self._readings[clue], self._predicted = reading, False

    def _locate(self) -> None:
        """Turn the readings into the window's values."""
        for clue in range(self.clues):
            away = self._readings[clue] - self._origins[clue] >> self._coarseness[clue]
            self._point[clue] = _MIDDLE + max(-_FARTHEST, min(away, _FARTHEST))

    def _make_room(self, clue: int) -> None:
        """Hold a huge reading more coarsely, unless that would blur the usual ones. Then it is cut short."""
        window, reading = self._window, self._readings[clue]
        if self._coarseness[clue] and window.count > 16 and window.usual_span(clue) < 64:
            window.keep(0)  # the huge ones were freaks
            self._coarseness[clue] = self._origins[clue] = 0
        if not window.count:
            self._origins[clue], self._coarseness[clue] = reading if abs(reading) > _FARTHEST else 0, 0
        while abs(reading - self._origins[clue] >> self._coarseness[clue]) > _FARTHEST and (
            window.count < 4 or window.usual_span(clue) >= 1 << 12
        ):
            window.halve(clue)
            self._coarseness[clue] += 1

    def _choose(self) -> int:
        self._rank()
        return best(self.words, _INDEX)

    def _predict(self) -> None:
        if self._window.count and not self._predicted:
            self._locate()
            self._models.predict(self._point)
            self._predicted = True

    @micropython.viper
    def _expected(self, arm: int) -> int:
        """The last prediction, in levels."""
        frames = ptr32(self._window.frames)
        frame = 2 * int(self.clues)
        mean = ptr32(self._models.beliefs)[2 * arm] + 8 - _FULL * 16
        level = frames[frame] + ((mean >> 2) << frames[frame + 1] - _FINEST >> 2)
        span = ptr32(self.words)[_SPAN]
        return 0 if level < 0 else level if level < span else span

    @micropython.viper
    def _rank(self) -> object:
        self._predict()
        window = self._window
        words, beliefs = ptr32(self.words), ptr32(self._models.beliefs)
        arms = int(self.arms)
        count = int(window.count)
        for arm in range(arms):
            row = _ROWS + arm * _ROW
            score = words[row + _MEAN]
            tries = words[row + _TRIES]
            bonus = 0
            if count and words[row + _COUNT]:
                score = int(self._expected(arm))
                bonus = int(self._bonus(arm, beliefs[2 * arm + 1], words[row + _SILENT]))
            elif tries < 1 << 12 and words[_PLAYS] >= 2 * arms * tries * tries:
                bonus = 4 * words[_SPAN]  # never answered, so ever more rarely: a reward can be lost
            if words[row + _IGNORED]:
                trials = int(window.trials_of(arm)) + 1
                score = score // (trials + words[row + _IGNORED]) * trials
            words[row + _SCORE] = score
            words[row + _INDEX] = score + bonus
        return None

    @micropython.viper
    def _bonus(self, arm: int, variance: int, waiting: int) -> int:
        window = self._window
        frames = ptr32(window.frames)
        rewards = int(self.clues)
        # Tries that wait for their rewards make an arm more certain in advance.
        variance = (1 << 24) // ((1 << 24) // (variance + 1) + (waiting << 12))
        bonus = int(self._deviation) * int(root(variance << 8)) * 5 >> 10
        bonus = (bonus if bonus < 1 << 13 else 1 << 13) << frames[2 * rewards + 1] - _FINEST >> 2
        trials = int(window.trials_of(arm))
        if trials and int(window.only_failed(arm)):
            # It may be hit or miss, which the others' noise says nothing of.
            lowest = int(window.nth(rewards, 0))
            prize = 4 * (int(window.nth(rewards, int(window.count) - 1)) - lowest)
            room = ptr32(self.words)[_SPAN] - lowest
            doubt = (int(log(window.count)) - int(log(trials + 1)) >> 18) + 20
            hope = ((prize if prize < room else room) >> 8) * doubt // (trials + 1 + waiting)
            bonus = hope if hope > bonus else bonus
        return bonus

    def _learn(self, row: int, level: int) -> object:
        window, words, arm = self._window, self.words, (row - _ROWS) // _ROW
        hear(words, row)
        self._predict()
        known = window.count and window.trials_of(arm)
        expected = self._expected(arm) if known else 0
        shift = window.frames[2 * self.clues + 1]
        for clue in range(self.clues):
            if self._coarseness[clue] or self._origins[clue] or abs(self._readings[clue]) > _FARTHEST:
                self._make_room(clue)
        self._locate()
        self._point[self.clues] = level
        window.add(arm, self._point)
        shift = self._rescale(shift)
        if known:
            since = self._judge(level - expected >> shift - _FINEST, self._models.beliefs[2 * arm + 1])
            if since:
                window.keep(since)
                self._rescale(shift)
        self._fit()
        return None

    def _rescale(self, old: int) -> int:
        """Keep the noise in step with the rewards' frame, whose shift was `old`. Returns the new shift."""
        words, new = self.words, self._window.frames[2 * self.clues + 1]
        for _ in range(abs(new - old)):
            words[_NOISE] = words[_NOISE] >> 2 if new > old else min(words[_NOISE] << 2, _MOST_NOISE)
        return new

    @micropython.viper
    def _judge(self, error: int, variance: int) -> int:
        """Take in the error of a prediction. If the world has changed, returns how many trials ago."""
        words = ptr32(self.words)
        error = 2047 if error > 2047 else error if error > -2047 else -2047
        # Part of an error is the estimate's own.
        error = error * 64 // int(root(4096 + variance))
        surprise = error * 16 // (int(root(words[_NOISE] + _LEAST_NOISE)) if words[_ERRORS] > 4 else 1 << 20)
        if words[_ERRORS] < _MOST_ERRORS:
            words[_ERRORS] += 1
        words[_NOISE] += (error * error - words[_NOISE]) // words[_ERRORS]
        surprise = _MOST_SURPRISE if surprise > _MOST_SURPRISE else surprise
        surprise = surprise if surprise > 0 - _MOST_SURPRISE else 0 - _MOST_SURPRISE
        for place in range(_RISE, _FALL + 1):
            evidence = words[place] + surprise - _USUAL_SURPRISE
            since = words[place + _SINCE] + 1 if words[place + _SINCE] < _SLOTS else _SLOTS
            words[place] = evidence if evidence > 0 else 0
            words[place + _SINCE] = since if evidence > 0 else 0
            if evidence > _ALARM:
                for word in range(_RISE, _FALL + _SINCE + 1):
                    words[word] = 0
                if words[_CHANGES] < _CAP:
                    words[_CHANGES] += 1
                return since
            surprise = 0 - surprise
        return 0

    def _fit(self) -> None:
        self._predicted = False
        if self._window.count:
            errors, spread = self.words[_ERRORS], self._window.variance(self.clues)
            noise = (self.words[_NOISE] * errors + 2 * spread) // (errors + 2) + _LEAST_NOISE
            self._deviation = root(noise)
            self._models.fit(noise, spread)

    def _refresh(self) -> None:
        super()._refresh()
        for arm in range(self.arms):
            self.words[_ROWS + arm * _ROW + _TAG] = arm + 1

    def _saved(self) -> "Saved":
        sums = (_RISE, _ALARM), (_FALL, _ALARM), (_RISE + _SINCE, _SLOTS), (_FALL + _SINCE, _SLOTS)
        header = (_CHANGES, _CAP), (_NOISE, _MOST_NOISE), (_ERRORS, _MOST_ERRORS)
        return header + sums, ((_TAG, _MOST_ARMS), (_SILENT, _LONGEST_SILENCE), (_IGNORED, _LONGEST_SILENCE))

    def _adopt(self, rows: "list[int]") -> None:
        for row in rows:
            self.words[row + _SILENT] = self.words[row + _IGNORED] = 0
