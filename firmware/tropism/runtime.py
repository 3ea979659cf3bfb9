"""One robot: the tick that ties the parts together, and starting and stopping."""

from tropism.arbiter import Arbiter
from tropism.bot import Bot
from tropism.errors import Refusal, SensorError, traceback_text
from tropism.guard import Guard
from tropism.learner import Learner
from tropism.link.journal import CLOCK_MASK, Journal
from tropism.link.pending import Ledger
from tropism.link.server import Link
from tropism.link.wire import boot_name
from tropism.native import const
from tropism.rng import derive
from tropism.storage.fault import Fault
from tropism.storage.memory import Memory

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.interfaces import Board
    from tropism.state import State

_CHORES_MS = const(2000)
_MAX_DETAIL = const(800)


class Runtime:
    """`boot` must differ after every reboot. `memory` and `cause` are paths of files to keep.

    Without `states` the robot talks and will not start, so that it can say why its program did not load.
    """

    def __init__(
        self,
        states: "Sequence[State] | None",
        board: "Board",
        seed: int,
        boot: int,
        memory: "str | None" = None,
        cause: "str | None" = None,
    ) -> None:
        from tropism.checks import check_program

        self.board = board
        self.seed = seed
        self.running = self._paused = False
        self.error: Exception | None = None
        self.reaction_us = self.missed_ticks = self._chores_in_ms = 0
        self.guard = Guard(board)
        self.journal = Journal()
        self.ledger = Ledger(self.journal)
        self.fault = Fault(cause)
        self.bot = bot = Bot(board.sensors, derive(seed, 0))
        self._has_battery = board.low_battery_mv > 0 and "battery_mv" in board.sensors
        board.tend(bot, False)
        board.sense(bot)
        bot.wake()
        self.learners = [
            Learner(state, derive(seed, 1 + index), bot, self.journal, self.ledger)
            for index, state in enumerate(() if states is None else check_program(states, bot))
        ]
        self.arbiter = Arbiter(self.learners, bot)
        self.memory = Memory(memory, self.learners, self.journal, self.ledger) if memory and states else None
        self.link = Link(self, boot_name(boot))
        self.print = self.link.print
        self.link.greet()

    def tick(self, elapsed_ms: int) -> bool:
        """Run one tick, `elapsed_ms` after the last. True if it paused, motors off, to write a file."""
        board, bot = self.board, self.bot
        began_us = board.clock_us()
        try:
            board.sense(bot)
            if self.running:
                bot.taste()
                if self.arbiter.step():
                    self.guard.drive(bot.wanted_left, bot.wanted_right)
                else:
                    self.guard.rest()
                self._settle(elapsed_ms, (board.clock_us() - began_us) & CLOCK_MASK)
            if board.tend(bot, self.running):
                self._press_button()
        except Exception as error:
            self._crash(error)
        # Apart from the above, so that a robot whose sensors keep failing can still say so.
        try:
            self._use_slack(elapsed_ms)
        except Exception as error:
            self._crash(error)
        paused, self._paused = self._paused, False
        return paused

    def start(self, reason: str = "host") -> None:
        """Raises Refusal if the robot cannot run."""
        if self.running:
            return
        if not self.learners:
            raise Refusal("program", "the program did not load; mend it and flash again")
        if self._has_battery and self.bot.battery_mv < self.board.low_battery_mv:
            raise Refusal("battery", self._battery_advice())
        self.fault.forget_if_told()
        self.error = None
        self.bot.wake()
        self.journal.add("start", reason)
        self.running = True
        self.board.watch(True)
        for learner in self.learners:
            learner.wake()

    def stop(self, reason: str) -> None:
        self.guard.halt()
        self._wind_down(reason, None)

    def fail(self, reason: str, detail: str) -> None:
        """Stop, and keep the cause for the next host."""
        self.guard.halt()
        self._wind_down(reason, detail[-_MAX_DETAIL:])

    def _settle(self, elapsed_ms: int, reaction_us: int) -> None:
        if reaction_us > self.reaction_us:
            self.reaction_us = reaction_us
        self.missed_ticks += elapsed_ms // self.board.tick_ms - 1
        self.arbiter.settle(elapsed_ms)
        self.bot.digest(self.guard.left, self.guard.right, elapsed_ms)
        if self._has_battery and self.guard.battery_is_flat(self.bot.battery_mv, elapsed_ms):
            self.fail("battery", self._battery_advice())

    def _use_slack(self, elapsed_ms: int) -> None:
        self._chores_in_ms -= elapsed_ms
        if self._chores_in_ms <= 0:
            self._chores_in_ms = _CHORES_MS if self.board.collect() else 0
            self.ledger.expire()
        self.link.serve(elapsed_ms)
        self.journal.now_ms = (self.journal.now_ms + elapsed_ms) & CLOCK_MASK
        if self.memory is not None and self.memory.is_due(elapsed_ms, self.running, self.arbiter):
            # Interrupts are off while flash is erased, so nothing could stop a motor or feed the watchdog.
            self.guard.halt()
            self.board.watch(False)
            self._paused = True
            self.memory.save()
            self.board.watch(self.running)

    def _press_button(self) -> None:
        if self.running:
            self.stop("button")
            return
        try:
            self.start("button")
        except Refusal as refusal:
            self.journal.add("note", "not started: " + refusal.args[1])

    def _crash(self, error: Exception) -> None:
        self.guard.halt()
        if self.running or repr(error) != repr(self.error):
            self.error = error
            self.fail("sensor" if isinstance(error, SensorError) else "exception", traceback_text(error))

    def _wind_down(self, reason: str, fault: "str | None") -> None:
        was_running, self.running = self.running, False
        try:
            self.arbiter.stop()  # runs the behaviour's `finally`, so the watchdog is still armed
        except Exception as error:
            if fault is None:
                self.error = error
                reason, fault = "exception", traceback_text(error)[-_MAX_DETAIL:]
        self.board.watch(False)
        self._paused = True
        if was_running or fault is not None:
            self.journal.add("stop", reason, fault)
        if fault is not None:
            try:
                self.fault.keep(reason, fault)
            except OSError as error:
                self.journal.add("note", "the cause of the stop could not be saved: %r" % error)
        if self.memory and (was_running or self.memory.has_news()):
            self.memory.save()

    def _battery_advice(self) -> str:
        return "the battery is low (%d mV, under %d): charge it, or switch it on" % (
            self.bot.battery_mv,
            self.board.low_battery_mv,
        )
