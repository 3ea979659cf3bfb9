"""Scores each trial by how far the robot got between the trial's start and its end.

    tropism reward PORT --exec "python tracker.py positions.csv" --scale 1000

positions.csv is a log to which a camera keeps adding lines of `time,x_mm,y_mm`, on the clock of
`time.time()`. camera.py writes one for a simulated robot.
"""

import json
import math
import sys
import time
from collections import deque
from typing import TextIO

FULL_MARKS_MM = 1000
CAMERA_LAG_S = 2
MAX_GAP_S = 0.5


class Track:
    def __init__(self, log: TextIO) -> None:
        self._log = log
        self._line = ""
        self._sightings: deque[tuple[float, ...]] = deque(maxlen=10_000)

    def place_at(self, when: float) -> tuple[float, ...] | None:
        """Where the robot was, or None if the camera did not see it then."""
        self._read_until(when)
        nearest = min(self._sightings, key=lambda sighting: abs(sighting[0] - when), default=None)
        return nearest[1:] if nearest and abs(nearest[0] - when) <= MAX_GAP_S else None

    def _read_until(self, when: float) -> None:
        while not self._sightings or self._sightings[-1][0] < when:
            self._line += self._log.readline()
            if self._line.endswith("\n"):
                if self._line[0].isdigit():  # not the header
                    self._sightings.append(tuple(map(float, self._line.split(","))))
                self._line = ""
            elif time.time() > when + CAMERA_LAG_S:
                return
            else:
                time.sleep(0.005)


def main(path: str) -> None:
    with open(path, encoding="utf-8-sig") as log:
        track = Track(log)
        for line in sys.stdin:
            trial = json.loads(line)
            start, end = track.place_at(trial["start_time"]), track.place_at(trial["end_time"])
            reward = min(math.dist(start, end) / FULL_MARKS_MM, 1) if start and end else "skip"
            print(json.dumps({"id": trial["id"], "reward": reward}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
