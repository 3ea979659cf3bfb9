"""A teaching run from start to end, as `tropism reward` makes it."""

import math
import time
from collections import deque
from collections.abc import Callable

from tropism_host.events import AnyEvent, Hello, Stopped
from tropism_host.link.robot import RobotError
from tropism_host.link.waiting import POLL_S
from tropism_host.rewards.teacher import Teacher

_HINT_S = 2


def run(teacher: Teacher, start: bool | None, interrupted: Callable[[], bool]) -> None:
    """Returns when the source ends or the robot is stopped. A fault, a reboot or a lost link raises.

    With `start` None, a robot that stands still is started once the source needs a trial.
    """
    session = teacher.session
    hello = session.robot.hello
    endings: deque[Stopped | Hello] = deque(maxlen=1)

    def watch(event: AnyEvent) -> None:
        if isinstance(event, Stopped) or (isinstance(event, Hello) and event.boot != hello.boot):
            endings.append(event)

    session.listeners.append(watch)
    standing = not session.robot.running
    if standing and hello.fault:
        teacher.say(f"The robot last stopped on a fault ({hello.fault.reason}): {hello.fault.detail}")
    hint_at = time.monotonic() + _HINT_S
    while teacher.busy and not endings and not interrupted():
        robot = session.robot  # raises if the link is down
        standing &= not robot.running
        if standing and (start or (start is None and teacher.wants_trials)):
            standing = False
            teacher.say("Starting the robot. Ctrl-C stops it.")
            session.start()
        elif standing and time.monotonic() > hint_at:
            hint_at = math.inf
            otherwise = (
                "" if start is False else ", or a reward without an id comes. --start starts it at once"
            )
            teacher.say(f"The robot stands still until its button is pressed{otherwise}.")
        time.sleep(POLL_S)
    match endings and endings[0]:
        case Hello():
            raise RobotError("the robot has rebooted; run this again to go on")
        case Stopped(reason=reason, detail=None) if not interrupted():
            teacher.say(f"The robot was stopped ({reason}).")
        case Stopped(reason=reason, detail=str(detail)):
            raise RobotError(f"the robot has stopped ({reason}): {detail}")
