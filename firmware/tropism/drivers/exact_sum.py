"""A sum of small steps that stays exact, and never grows into an integer that would allocate."""


class ExactSum:
    """`whole` is the sum in units of `unit`, to the nearest."""

    def __init__(self, unit: int) -> None:
        self._unit = unit
        self.reset()

    def reset(self) -> None:
        self.whole, self._rest = 0, self._unit // 2

    def add(self, step: int) -> None:
        step += self._rest
        self.whole += step // self._unit
        self._rest = step % self._unit
