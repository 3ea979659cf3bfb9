"""A robot's clock, unwrapped and related to the host's."""

from bisect import bisect_left

from tropism.link.journal import CLOCK_MASK

_WRAP = CLOCK_MASK + 1
_MAX_MARKS = 20_000  # an hour of sensor frames, the longest that a trial can be


class Timeline:
    """Interpolates between arrival times, since a simulated robot's clock may run at any rate."""

    def __init__(self, robot_ms: int, host_time: float) -> None:
        self._marks = [(robot_ms, host_time)]

    @property
    def now_ms(self) -> int:
        return self._marks[-1][0]

    def place(self, wrapped_ms: int, arrival: float) -> int:
        """The unwrapped time of a frame. One that is the newest yet also ties the two clocks."""
        robot_ms = self.now_ms + (wrapped_ms - self.now_ms + _WRAP // 2) % _WRAP - _WRAP // 2
        if robot_ms > self.now_ms:
            self._marks.append((robot_ms, arrival))
            if len(self._marks) > _MAX_MARKS:
                del self._marks[: _MAX_MARKS // 2 : 2]
        return robot_ms

    def host_time(self, robot_ms: int) -> float:
        index = bisect_left(self._marks, (robot_ms,))
        if not 0 < index < len(self._marks):
            mark_ms, mark_time = self._marks[min(index, len(self._marks) - 1)]
            return mark_time + (robot_ms - mark_ms) / 1000
        (early_ms, early_time), (late_ms, late_time) = self._marks[index - 1 : index + 1]
        return early_time + (late_time - early_time) * (robot_ms - early_ms) / (late_ms - early_ms)
