"""Waiting for a robot that has just been reset."""

import time

from tropism.errors import TropismError
from tropism_host import ports
from tropism_host.events import AnyEvent, Hello, Print
from tropism_host.robot import RobotError, connect

GREETING_SECONDS = 90
# How the REPL answers a request that was meant for the runtime.
REPL_TRACEBACK = 'File "<stdin>"'


def serial_number_at(port: str) -> str | None:
    return next((board.serial_number for board in ports.serial_boards() if board.address == port), None)


def await_greeting(port: str, serial_number: str | None) -> Hello:
    """The port vanishes for a moment, and may come back under another name: the serial number finds it."""

    def listen(event: AnyEvent) -> None:
        if isinstance(event, Print) and REPL_TRACEBACK in event.text:
            raise TropismError(
                f"The files are on the board at {port}, but its main.py has ended. "
                "To see why, run `mpremote repl` and press Ctrl-D."
            )

    deadline = time.monotonic() + GREETING_SECONDS
    while True:
        time.sleep(0.3)
        try:
            with connect(_find_again(port, serial_number), timeout=5, on_event=listen) as robot:
                return robot.hello
        except RobotError as error:
            if time.monotonic() > deadline:
                raise TropismError(
                    f"The files are on the board at {port}, but it sent no greeting after its reset. "
                    f"Plug it in again and run `tropism monitor`.\nThe last attempt: {error}"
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
    raise RobotError(f"{port} has not come back")
