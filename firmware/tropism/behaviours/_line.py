"""Following a dark line with a pair of floor sensors."""

from tropism.behaviours._steering import checked_effort, notes, since
from tropism.native import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from tropism.bot import Bot
    from tropism.interfaces import Steps

_DARK = const(400)
_LEAN_MS = const(100)
_ASIDE = const(300)  # a lean beyond this means that the line left by the side, and did not end
_CARRY_ON_MS = const(160)
_SEARCH_EFFORT = const(45)
_MS_PER_DEG = const(9)  # a guess, for a robot that has no heading
_COAST_DEG = const(12)
_SPIRAL_MS = const(6000)

# The legs of a search: a way to drive and for how many ms, or 0 and the angle to turn to. Then it spirals out.
# No sweep goes so far round that it would find the line behind the robot, and follow it backwards.
_LEGS = (
    (1, 900),  # across a gap
    (-1, 900),
    (0, 125),  # round a corner
    (0, -125),
    (0, 0),
    (1, 1600),  # across a long gap
    (0, 70),
    (0, -70),
    (0, 0),
)
_FIRST_SWEEP = const(2)


class _Line:
    """Where the line was last seen, and how far the search for it has got."""

    def __init__(self) -> None:
        self.ms = self.lean = self.leg_ms = self.heading_deg = self.spun_ms = 0
        self.side = 1
        self.leg = -1

    def search(self, bot: "Bot", elapsed_ms: int, has_heading: bool) -> float:
        """Drive one tick of the search."""
        self.leg_ms += elapsed_ms
        if self.leg >= len(_LEGS):
            steer = self.side * 25 * _SPIRAL_MS // (_SPIRAL_MS + self.leg_ms)
            return bot.drive(_SEARCH_EFFORT - steer, _SEARCH_EFFORT + steer)
        way, goal = _LEGS[self.leg]
        if way:
            is_over = self.leg_ms >= goal
            left = right = way * _SEARCH_EFFORT
        else:
            way = -self.side if goal < 0 else self.side
            self.spun_ms += way * elapsed_ms
            turned = bot.heading_deg - self.heading_deg if has_heading else self.spun_ms // _MS_PER_DEG
            is_over = (self.side * goal - turned) * way <= _COAST_DEG
            left, right = -way * _SEARCH_EFFORT, way * _SEARCH_EFFORT
        if is_over:
            self.leg, self.leg_ms = self.leg + 1, 0
        return bot.drive(left, right)


def follow_line(bot: "Bot", effort: float = 45, gain: float = 40) -> "Steps":
    """Keep a dark line under `floor_left` and `floor_right`, and search for it when it is lost."""
    has_heading = "heading_deg" in bot.sensor_names
    return _follow(bot, notes(bot, _Line), checked_effort(effort), round(gain), has_heading)


def _follow(bot: "Bot", line: _Line, effort: int, gain: int, has_heading: bool) -> "Steps":
    while True:
        elapsed_ms, line.ms = since(bot, line.ms), bot.ms
        left, right = bot.floor_left, bot.floor_right
        if left > _DARK or right > _DARK:
            line.lean += (left - right - line.lean) * elapsed_ms // (_LEAN_MS + elapsed_ms)
            line.side = 1 if left > right else -1
            line.leg, line.leg_ms = -1, 0
            steer = gain * (left - right) // 1000
        elif line.leg < 0 and line.leg_ms < _CARRY_ON_MS:
            line.leg_ms += elapsed_ms
            steer = gain * line.side * abs(line.lean) // 1000
        else:
            if line.leg < 0:
                line.leg = _FIRST_SWEEP if abs(line.lean) > _ASIDE else 0
                line.heading_deg = bot.heading_deg if has_heading else 0
                line.spun_ms = line.leg_ms = 0
            yield line.search(bot, elapsed_ms, has_heading)
            continue
        yield bot.drive(effort - steer, effort + steer)
