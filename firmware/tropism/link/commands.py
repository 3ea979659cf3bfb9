"""What a host may ask of the robot. A command that comes twice or out of order does no harm."""

from tropism.errors import Refusal
from tropism.native import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from tropism.interfaces import Message
    from tropism.runtime import Runtime

_ARGUMENTS = {"start": 0, "stop": 0, "freeze": 1, "force": 2, "reward": 2}


class Commands:
    def __init__(self, runtime: "Runtime") -> None:
        self._runtime = runtime
        self.newest = 0
        self._newest_order = {"start": 0, "freeze": 0, "force": 0}

    def meet_host(self) -> None:
        self._runtime.fault.told = True

    def obey(self, kind: str, fields: "list[int]", for_this_boot: bool) -> "Message":
        """Carry out a command, whose first field is its number, and return the reply."""
        command, arguments = fields[0], fields[1:]
        runtime = self._runtime
        repeated = False
        try:
            if _ARGUMENTS.get(kind) != len(arguments):
                raise Refusal("command", "no such command")
            if for_this_boot:
                self.newest = max(self.newest, command)
                if kind == "reward":
                    repeated = self._reward(command, arguments[0], arguments[1])
                else:
                    repeated = self._order(command, kind, arguments)
            elif kind == "stop":
                runtime.stop("host")
            else:
                raise Refusal("rebooted", "that is from before the robot's last reboot")
        except Refusal as refusal:
            return ("no", command) + refusal.args
        return ("ok", command, runtime.journal.newest, repeated)

    def _reward(self, command: int, number: int, reward: int) -> bool:
        for learner in self._runtime.learners:
            if learner.in_trial and learner.number == number:
                raise Refusal("running", "the trial has not ended yet")
        return self._runtime.ledger.credit(number, reward, command)

    def _order(self, command: int, kind: str, arguments: "list[int]") -> bool:
        """Orders count only in sequence, so that a delayed start never undoes a stop."""
        runtime = self._runtime
        sequence = "start" if kind == "stop" else kind
        if command < max(1, self._newest_order[sequence]):
            raise Refusal("stale", "a later command has overtaken this one")
        if command == self._newest_order[sequence]:
            return True
        if kind == "start":
            self.meet_host()
            runtime.start("host")
        elif kind == "stop":
            runtime.stop("host")
        elif kind == "freeze":
            for learner in runtime.learners:
                learner.steer(learner.forced, bool(arguments[0]))
            runtime.journal.add("freeze", bool(arguments[0]))
        else:
            self._force(arguments[0], arguments[1])
        self._newest_order[sequence] = command
        return False

    def _force(self, state: int, arm: int) -> None:
        learners = self._runtime.learners
        if not (0 <= state < len(learners) and -1 <= arm < len(learners[state].names)):
            raise Refusal("unknown", "there is no such behaviour")
        learner = learners[state]
        learner.steer(None if arm < 0 else arm, learner.frozen)
        self._runtime.journal.add("force", learner.name, learner.forced_name())
