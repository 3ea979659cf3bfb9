"""An HC-SR04, timed by interrupt: waiting for its echo would cost two ticks."""

from time import sleep_us, ticks_diff, ticks_ms, ticks_us

from machine import Pin

from tropism.native import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from tropism.bot import Bot

_FAR_MM = const(4000)
_PING_MS = const(55)
_QUIET_MS = const(30)  # by then the last ping has died away
_AGREE_MM = const(40)
_DEAD_AFTER_PINGS = const(4)  # some clones hold a lost echo for 200 ms
_LOW = const(0)
_HIGH = const(1)
_TICKS_MASK = const(0x3FFFFFFF)


class SonarSensor:
    def __init__(self, name: str, trigger: int, echo: int) -> None:
        self.next = self
        """Several take turns, so that none hears another's ping."""
        self.has_turn = True
        self._name = name
        self._mm: int | None = _FAR_MM
        self._rose_us = 0
        self._last_mm = self._before_mm = -1
        self._on_level = [SonarSensor._ignore, SonarSensor._ignore]
        self._unanswered = 0
        self._pinged_ms = ticks_ms()
        self._trigger = Pin(trigger, Pin.OUT, value=0)
        # Pulled down, so that an unplugged sensor gives no edges and not noise.
        self._echo = Pin(echo, Pin.IN, Pin.PULL_DOWN)
        self._echo.irq(self._on_edge, Pin.IRQ_RISING | Pin.IRQ_FALLING, hard=True)

    def read(self) -> "int | None":
        return self._mm

    def tend(self, bot: "Bot", running: bool) -> None:
        now = ticks_ms()
        in_haste = self.next is not self or (self._mm != self._last_mm and not self._unanswered)
        if not self.has_turn or 0 <= ticks_diff(now, self._pinged_ms) < (_QUIET_MS if in_haste else _PING_MS):
            return
        self.has_turn = False
        self.next.has_turn, self.next._pinged_ms = True, now
        if self._unanswered < _DEAD_AFTER_PINGS:
            self._unanswered += 1
            if self._on_level[_LOW] is SonarSensor._fall and self._mm is not None:
                self._hear(_FAR_MM)
        else:
            self._mm, self._last_mm = None, -1
            bot.lose(self._name, "the sonar does not answer; check its four wires")
        # A sonar that is still listening would ignore the trigger.
        if not self._echo.value():
            self._on_level[_HIGH] = SonarSensor._rise  # only the first rise answers a ping
            self._trigger.value(1)
            sleep_us(10)
            self._trigger.value(0)

    # The rest runs in a hard interrupt. It must not allocate, or branch: a Ctrl-C would be lost there.

    def _on_edge(self, echo: Pin) -> None:
        self._on_level[echo.value()](self, ticks_us())

    def _ignore(self, now_us: int) -> None:
        pass

    def _rise(self, now_us: int) -> None:
        self._on_level[_LOW], self._on_level[_HIGH] = SonarSensor._fall, SonarSensor._ignore
        self._rose_us, self._unanswered = now_us, 0

    def _fall(self, now_us: int) -> None:
        self._on_level[_LOW], self._unanswered = SonarSensor._ignore, 0
        self._hear(min(ticks_diff(now_us, self._rose_us) & _TICKS_MASK, _FAR_MM * 29 // 5) * 5 // 29)

    def _hear(self, mm: int) -> None:
        """Believe a reading that is close to the last. After a jump, believe the middle one of three."""
        last = self._last_mm + (mm - self._last_mm) * int(self._last_mm < 0)
        middle = max(min(mm, last), min(max(mm, last), self._before_mm))
        self._mm = mm + (middle - mm) * int(abs(mm - last) > _AGREE_MM)
        self._last_mm, self._before_mm = mm, last
