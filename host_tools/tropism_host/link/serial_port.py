"""The transport for USB, a UART, or any URL that pyserial knows."""

from contextlib import suppress

import serial

from tropism_host.link.client import RobotError
from tropism_host.link.ports import explain_port_error, find_again, serial_number_at
from tropism_host.link.waiting import POLL_S

_URL_POLL_S = 0.002


class SerialPort:
    def __init__(self, address: str, baud: int) -> None:
        self.address = address
        self._baud = baud
        self._is_url = "://" in address  # Then pyserial cannot say how much has arrived.
        self._serial_number: str | None = None

    def open(self) -> None:
        self.address = find_again(self.address, self._serial_number)
        timeout = _URL_POLL_S if self._is_url else POLL_S
        try:
            self._line = serial.serial_for_url(
                self.address, baudrate=self._baud, timeout=timeout, write_timeout=1, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise RobotError(explain_port_error(self.address, error)) from error
        self._serial_number = self._serial_number or serial_number_at(self.address)

    def read(self) -> bytes:
        line = self._line
        return line.read(65536) if self._is_url else line.read(1) + line.read(line.in_waiting)

    def write(self, data: bytes) -> None:
        with suppress(serial.SerialTimeoutException):  # as good as a lost line: it is sent again
            self._line.write(data)

    def close(self) -> None:
        self._line.close()
