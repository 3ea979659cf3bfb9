"""Waiting for a robot that has just been reset."""

import random
import time

import serial

from tropism.errors import TropismError
from tropism_host.events import Hello
from tropism_host.link import ports
from tropism_host.link.client import Client

GREETING_SECONDS = 120
PROMPT = b"\r\n>>> "


def serial_number_at(port: str) -> str | None:
    return next((board.serial_number for board in ports.serial_boards() if board.address == port), None)


def await_greeting(port: str, serial_number: str | None) -> Hello:
    """The port vanishes for a moment, and may come back under another name: the serial number finds it."""
    deadline = time.monotonic() + GREETING_SECONDS
    while True:
        time.sleep(0.3)
        try:
            address = _find_again(port, serial_number)
            with serial.serial_for_url(
                address, 115_200, timeout=0.05, write_timeout=1, exclusive=True
            ) as line:
                return _listen(line, deadline)
        except OSError as error:
            if time.monotonic() > deadline:
                raise TropismError(
                    f"The files are on the board at {port}, but no greeting followed its reset ({error}).\n"
                    "Plug it in again and run `tropism monitor`."
                ) from None


def _find_again(port: str, serial_number: str | None) -> str:
    if serial_number is None:
        return port
    same = [board.address for board in ports.serial_boards() if board.serial_number == serial_number]
    # Some clones share one serial number.
    if port in same:
        return port
    if len(same) == 1:
        return same[0]
    raise OSError("its port has not come back")


def _listen(line: serial.Serial, deadline: float) -> Hello:
    client, recent = Client(random.SystemRandom().randrange(1, 2**29)), b""
    while (now := time.monotonic()) < deadline:
        client.receive(data := line.read(4096), time.time())
        if client.hello:
            return client.hello
        recent = (recent + data)[-len(PROMPT) :]
        if recent == PROMPT and not data:
            raise TropismError(
                f"The files are on the board at {line.port}, but its main.py has ended. "
                "To see why, run `mpremote repl` and press Ctrl-D."
            )
        line.write(client.to_send(int(now)))  # once a second at most, since a booting robot reads nothing
    raise TimeoutError("it stayed silent")
