"""The far end of a simulated robot's cable: a pty, or a loopback port where there are no ptys."""

import os
import re
import socket
import sys
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

from tropism.errors import TropismError

LOOPBACK = "127.0.0.1"
CHUNK = 512
LAST_WORDS_S = 0.3


class Endpoint(ABC):
    """A serial device that hosts may open and close as they like. No call ever waits.

    As over USB, what is written while there is no host is dropped.
    """

    address: str
    """What a host passes to `connect`."""
    connected = False
    """Whether a host had the device open at the last `read`."""
    _unsent = b""

    @abstractmethod
    def read(self, size: int = CHUNK) -> bytes:
        """Up to `size` bytes from the host. Call it often: it also notices hosts come and go."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _send(self, data: bytes) -> int: ...

    def write(self, data: bytes) -> int:
        """Send what fits of `data` now, and return how many bytes that was."""
        try:
            return self._send(data) if self.connected else len(data)
        except BlockingIOError:
            return 0
        except OSError:  # The host has just left.
            return len(data)

    def send(self, data: bytes) -> None:
        """Send all of `data` in time, or none of it if the host is not keeping up."""
        if self._unsent:
            self._unsent = self._unsent[self.write(self._unsent) :]
        if data and not self._unsent:
            self._unsent = data[self.write(data) :]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.connected:  # Closing a pty discards what the host has yet to read.
            time.sleep(LAST_WORDS_S)
        self.close()


class PtyEndpoint(Endpoint):
    """A raw pty, with a symbolic link to it at `link`."""

    def __init__(self, link: Path) -> None:
        import tty

        if _is_stale(link):
            link.unlink()
        self.address = str(link)
        self._link = link.absolute()
        self._master, slave = os.openpty()
        tty.setraw(slave)
        self._device = os.ttyname(slave)
        os.close(slave)
        os.set_blocking(self._master, False)
        try:
            link.symlink_to(self._device)
        except OSError as error:
            os.close(self._master)
            cause = "it already exists" if isinstance(error, FileExistsError) else error.strerror
            raise TropismError(f"Cannot make a serial port at {link}: {cause}. Name another path.") from None

    def read(self, size: int = CHUNK) -> bytes:
        try:
            data = os.read(self._master, size)
        except BlockingIOError:
            self.connected = True
            return b""
        except OSError:  # With no host, Linux fails the read, and macOS reports the end of the file.
            data = b""
        self.connected = bool(data)
        return data

    def _send(self, data: bytes) -> int:
        return os.write(self._master, data)

    def close(self) -> None:
        if self._link.is_symlink() and os.readlink(self._link) == self._device:
            self._link.unlink()
        os.close(self._master)


class SocketEndpoint(Endpoint):
    """A loopback port that serves one host at a time. Port 0 takes any free one."""

    def __init__(self, port: int) -> None:
        try:
            self._server = socket.create_server((LOOPBACK, port))
        except OSError as error:
            raise TropismError(f"Cannot listen on port {port}: {error.strerror}. Name another.") from None
        self._server.setblocking(False)
        self._host: socket.socket | None = None
        self.address = f"socket://{LOOPBACK}:{self._server.getsockname()[1]}"

    def read(self, size: int = CHUNK) -> bytes:
        if self._host:
            try:
                if data := self._host.recv(size):
                    return data
                self._hang_up()
            except BlockingIOError:
                pass
            except OSError:
                self._hang_up()
        self._answer()
        return b""

    def _answer(self) -> None:
        try:
            caller, _ = self._server.accept()
        except (BlockingIOError, ConnectionError):
            return
        if self._host:
            caller.close()
            return
        caller.setblocking(False)
        caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._host, self.connected = caller, True

    def _hang_up(self) -> None:
        if self._host:
            self._host.close()
        self._host, self.connected = None, False

    def _send(self, data: bytes) -> int:
        assert self._host
        return self._host.send(data)

    def close(self) -> None:
        self._hang_up()
        self._server.close()


def open_endpoint(address: str) -> Endpoint:
    """A pty linked at a path, or the port that `socket://127.0.0.1:PORT` names."""
    if "://" not in address:
        return SocketEndpoint(0) if sys.platform == "win32" else PtyEndpoint(Path(address))
    match = re.fullmatch(r"socket://(?:127\.0\.0\.1|localhost)?(?::(\d{1,5}))?/?", address, re.IGNORECASE)
    if not match or int(match[1] or 0) > 65535:
        raise TropismError(f"Cannot serve {address}. Give a path, or socket://{LOOPBACK}:PORT.")
    return SocketEndpoint(int(match[1] or 0))


def _is_stale(link: Path) -> bool:
    """Whether a killed simulator left `link`: its pty is gone, or a newer one has the same number."""
    if not link.is_symlink() or not re.fullmatch(r"/dev/(pts/|ttys)\d+", os.readlink(link)):
        return False
    return not link.exists() or link.stat().st_ctime > link.lstat().st_mtime
