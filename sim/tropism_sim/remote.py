"""Commands for a simulated robot from other threads, as a `Session` takes them for a real one."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from tropism.errors import TropismError
from tropism_host.events import Trial
from tropism_host.link.client import Client, Command
from tropism_sim.simulation import Simulation


class Remote:
    """Each call waits until the simulation's own thread has called `carry_out`, or `close`."""

    trouble: str | None = None

    def __init__(self, client: Client) -> None:
        self._client = client
        self._waiting: list[tuple[Callable[[], Command], Future[Command]]] = []
        self._lock = threading.Lock()
        self._closed = False

    def start(self) -> None:
        self._ask(self._client.start)

    def stop(self) -> None:
        self._ask(self._client.stop)

    def force(self, state: str, behaviour: str | None) -> None:
        self._ask(lambda: self._client.force(state, behaviour))

    def freeze(self, frozen: bool = True) -> None:
        self._ask(lambda: self._client.freeze(frozen))

    def reward(self, trial: Trial | str, reward: float, patience: float = 0) -> bool:
        self._client.teaching = True
        return not self._ask(lambda: self._client.reward(trial, reward)).repeated

    def carry_out(self, simulation: Simulation) -> bool:
        """Obey the oldest command, which takes the robot a tick even in a pause. False if there is none."""
        if not self._waiting:
            return False
        make, answer = self._waiting[0]
        try:
            command = make()
        except TropismError as error:
            answer.set_exception(error)
        else:
            simulation.await_answer(command)
            answer.set_exception(command.refusal) if command.refusal else answer.set_result(command)
        del self._waiting[0]
        return True

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._waiting:
                self._waiting.pop()[1].set_exception(TropismError("this run is over"))

    def _ask(self, make: Callable[[], Command]) -> Command:
        with self._lock:
            if self._closed:
                raise TropismError("this run is over")
            self._waiting.append((make, answer := Future[Command]()))
        return answer.result()
