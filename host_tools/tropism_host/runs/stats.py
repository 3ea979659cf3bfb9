"""Means and their 95% confidence intervals."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

RISK = 0.05


class Estimate(NamedTuple):
    """A value and the ends of its confidence interval."""

    mean: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2


class Curve(NamedTuple):
    x: Floats
    mean: Floats
    margin: Floats


@cache
def student_t(freedom: int, risk: float = RISK) -> float:
    """The size that Student's t exceeds, in either direction, with probability `risk`."""
    # With t = sqrt(freedom) tan(angle), the density is cos(angle) ** (freedom - 1), over a finite range.
    edges = np.linspace(0, min(math.pi / 2, 12 / math.sqrt(freedom)), 10_001)
    area = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(1 - risk, area / area[-1], edges[1:]))


def estimate(samples: Floats, risk: float = RISK) -> Estimate:
    """The mean of two or more samples."""
    mean = float(samples.mean())
    margin = student_t(len(samples) - 1, risk) * float(samples.std(ddof=1)) / math.sqrt(len(samples))
    return Estimate(mean, mean - margin, mean + margin)


def ratio(above: Floats, below: Floats) -> Estimate:
    """The ratio of the means of paired samples, by Fieller's method. `below` must be clear of zero."""
    top, bottom = float(above.mean()), float(below.mean())
    noise = np.cov(above, below) * student_t(len(above) - 1) ** 2 / len(above)
    # The interval holds each r for which the mean of `above - r * below` is within the noise of zero.
    a, b, c = bottom**2 - noise[1, 1], top * bottom - noise[0, 1], top**2 - noise[0, 0]
    root = math.sqrt(max(0, b * b - a * c))
    return Estimate(top / bottom, float((b - root) / a), float((b + root) / a))


class RunningMean:
    """The mean of arrays of one shape, which are not kept (Welford's method)."""

    def __init__(self, *shape: int) -> None:
        self.mean = np.zeros(shape)
        self._count = 0
        self._squares = np.zeros(shape)

    def add(self, sample: Floats) -> None:
        self._count += 1
        error = sample - self.mean
        self.mean += error / self._count
        self._squares += error * (sample - self.mean)

    def margin(self) -> Floats:
        freedom = self._count - 1
        return student_t(freedom) * np.sqrt(self._squares / freedom / self._count)
