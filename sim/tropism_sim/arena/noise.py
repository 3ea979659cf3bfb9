"""The arena's chance."""

from collections.abc import Callable
from itertools import chain, count

from numpy.random import RandomState

Noise = Callable[[], float]


def noise(seed: int, stream: int, scale: float) -> Noise:
    """Normal deviates, drawn in blocks for speed from the generator that NumPy promises never to change."""
    random = RandomState([seed, stream])
    return chain.from_iterable(random.normal(0, scale, 4096).tolist() for _ in count()).__next__
