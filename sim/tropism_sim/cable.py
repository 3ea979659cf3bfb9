"""The simulated robot's serial port."""

from tropism_sim.endpoint import Endpoint


class Cable:
    """Keeps all that the robot says, and passes it on to a host if there is an endpoint.

    A host that does not read loses whole lines, and the simulator's own record loses none.
    """

    def __init__(self, endpoint: Endpoint | None = None) -> None:
        self.endpoint = endpoint
        self._said: list[bytes] = []
        self._unsent = b""

    def read(self) -> bytes:
        return self.endpoint.read() if self.endpoint else b""

    def write(self, data: bytes) -> int:
        self._said.append(data)
        if endpoint := self.endpoint:
            if self._unsent:
                self._unsent = self._unsent[endpoint.write(self._unsent) :]
            if not self._unsent:
                self._unsent = data[endpoint.write(data) :]
        return len(data)

    def take(self) -> bytes:
        """What the robot has said since the last call."""
        said, self._said = self._said, []
        return b"".join(said)
