"""A robot's clock, unwrapped and related to the host's."""

from bisect import bisect_left

from tropism.link.journal import CLOCK_MASK

_WRAP = CLOCK_MASK + 1
_MAX_MARKS = 20_000  # an hour of sensor frames, the longest that a trial can be


class Timeline:
    """Interpolates between arrival times, since a simulated robot's clock may run at any rate."""

    def __init__(self, robot_ms: int, host_time: float) -> None:
        self.now_ms = robot_ms
        self._marks = [(robot_ms, host_time)]

    def unwrap(self, wrapped_ms: int) -> int:
        robot_ms = self._nearest(wrapped_ms)
        if robot_ms > self.now_ms:
            self.now_ms = robot_ms
        return robot_ms

    def tie(self, wrapped_ms: int, arrival: float) -> None:
        """Note when a frame arrived, if it is the newest yet."""
        marks, robot_ms = self._marks, self._nearest(wrapped_ms)
        if robot_ms > marks[-1][0]:
            if arrival == marks[-1][1] and len(marks) > 1:
                marks.pop()
            marks.append((robot_ms, arrival))
            if len(marks) > _MAX_MARKS:
                del marks[: _MAX_MARKS // 2 : 2]

    def host_time(self, robot_ms: int) -> float:
        marks = self._marks
        index = bisect_left(marks, (robot_ms,))
        if index == 0 or len(marks) == 1:
            return marks[0][1] + (robot_ms - marks[0][0]) / 1000
        beyond = index == len(marks)
        (early_ms, early_time), (late_ms, late_time) = marks[index - beyond - 1], marks[index - beyond]
        pace = (late_time - early_time) / (late_ms - early_ms)
        # A stall in the line does not slow the ticks that follow it.
        return late_time + (robot_ms - late_ms) * (min(pace, 0.001) if beyond else pace)

    def _nearest(self, wrapped_ms: int) -> int:
        return self.now_ms + (wrapped_ms - self.now_ms + _WRAP // 2) % _WRAP - _WRAP // 2
