"""Learning from other robots' trials. A robot loads this when a host first sends it one."""

from tropism.errors import Refusal
from tropism.native import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from tropism.chooser import Chooser, Readings
    from tropism.learner import Learner
    from tropism.robot import Robot

_MAX_WAITING = const(8)
_QUIET_MS = const(10_000)  # or a robot that stands by would be saving all the time
_MAX_RUNS = const(512)
_RUN = const(5)  # words, as in tropism.storage.origins
_FIRST_RUN = const(2)


def learn_shared(chooser: "Chooser", arm: int, fine: int, readings: "Readings") -> None:
    """Others' trials may prepare an alarm, but only a robot's own can tell it that its world has changed."""
    chooser.policy.hold_alarm(arm)
    chooser.learn(arm, "shared", fine, readings)


def unlearn(chooser: "Chooser", trials: "Sequence[int]", totals: "Sequence[int]") -> None:
    """Take these out of each arm's tally, and go on from the tallies alone."""
    rows = chooser.policy.dump_rows()
    chooser.policy.load(
        None,
        [[row[0] - count, row[1] - count, row[2] - total] for row, count, total in zip(rows, trials, totals)],
    )
    chooser.updates += 1
    chooser.steer(chooser.forced, chooser.frozen)


class Sharing:
    """Trials wait here for a tick with time to spare, and are learned in turn."""

    def __init__(self, robot: "Robot", force: "Callable[[int, int], None]") -> None:
        self.trying: set[int] = set()
        """The states that are forced for one trial."""
        self._robot = robot
        self._force = force
        self._waiting: list[list[int]] = []

    def accept(self, kind: str, fields: "list[int]") -> bool:
        """Take a `share`, an `unshare` or a `try`. True if it had been carried out before."""
        learners = self._robot.learners
        if not (fields and 0 <= fields[0] < len(learners)):
            raise Refusal("unknown", "there is no such state")
        learner = learners[fields[0]]
        if len(fields) != (6 + len(learner.state.clues) if kind == "share" else 2 if kind == "try" else 1):
            raise Refusal("command", "wrong number of fields")
        if kind != "unshare" and not 0 <= fields[1] < len(learner.names):
            raise Refusal("unknown", "there is no such behaviour")
        if kind == "try":
            if learner.chooser.forced is None and self._goes_its_own_way(learner):
                self._force(fields[0], fields[1])
                self.trying.add(fields[0])
            return False
        if kind == "share":
            low, high = learner.state.rewards
            arm, origin, count, _, fine = fields[1:6]
            if not (low * 1000 <= fine <= high * 1000 and count > 0 and origin >= 0):
                raise Refusal("range", "the trial is outside the state's rewards")
            if self._has(learner, arm, origin, count):
                return True
        if fields not in self._waiting:
            if len(self._waiting) == _MAX_WAITING:
                raise Refusal("busy", "other trials are still waiting to be learned")
            self._waiting.append(fields)
        return False

    def serve(self) -> None:
        robot = self._robot
        for state in self.trying:
            if not self._goes_its_own_way(robot.learners[state]):
                self._force(state, -1)  # The robot ends a `try` itself, since the host may have gone.
                break
        while self._waiting and (not robot.running or robot.board.has_slack()):
            learner = robot.learners[self._waiting[0][0]]
            # A choice that is not in the journal yet must come before whatever changes the policy.
            if learner.chooser.frozen or (learner.in_trial and not learner.number):
                return
            fields = self._waiting.pop(0)
            self._unshare(learner) if len(fields) == 1 else self._learn(learner, fields)
            if robot.memory:
                robot.memory.put_off(_QUIET_MS)

    def _goes_its_own_way(self, learner: "Learner") -> bool:
        return self._robot.running and learner.how == "policy" and not learner.chooser.frozen

    def _learn(self, learner: "Learner", fields: "list[int]") -> None:
        arm, origin, count, total, fine = fields[1:6]
        if not self._has(learner, arm, origin, count):
            readings = fields[6:]
            self._note(learner, arm, [origin, count - 1, total - fine, 1, fine])
            learn_shared(learner.chooser, arm, fine, readings)
            clues = (readings,) if readings else ()
            self._robot.journal.add("shared", learner.name, learner.names[arm], origin, count, fine, *clues)

    def _has(self, learner: "Learner", arm: int, origin: int, count: int) -> bool:
        runs = learner.received[arm] if learner.received else ()
        for at in range(_FIRST_RUN, len(runs), _RUN):
            if runs[at] == origin and 0 < count - runs[at + 1] <= runs[at + 3]:
                return True
        return origin == self._robot.journal.origin

    def _note(self, learner: "Learner", arm: int, new: "list[int]") -> None:
        """Add a trial to the arm's runs, joined to those that it touches."""
        if not learner.received:
            learner.received = [[0, 0] for _ in learner.names]
        runs = learner.received[arm]
        runs[0] += 1
        runs[1] += new[4]
        for at in range(len(runs) - _RUN, 0, -_RUN):
            if runs[at] == new[0]:
                old = runs[at : at + _RUN]
                first, second = (old, new) if old[1] < new[1] else (new, old)
                if first[1] + first[3] == second[1] and first[2] + first[4] == second[2]:
                    new = first[:3] + [old[3] + new[3], old[4] + new[4]]
                    del runs[at : at + _RUN]
        runs += new
        if new[3] == 1:
            self._make_room()

    def _make_room(self) -> None:
        """The heap must last. A run that is let go stays in the sums, and so in what was learned."""
        lists = [runs for learner in self._robot.learners for runs in learner.received or ()]
        if sum(len(runs) // _RUN for runs in lists) > _MAX_RUNS:
            del max(lists, key=len)[_FIRST_RUN : _FIRST_RUN + _RUN]

    def _unshare(self, learner: "Learner") -> None:
        if received := learner.received:
            trials, totals = [runs[0] for runs in received], [runs[1] for runs in received]
            self._robot.pause_for(unlearn, learner.chooser, trials, totals)
            learner.received = None
            self._robot.journal.add("unshared", learner.name, trials, totals)
