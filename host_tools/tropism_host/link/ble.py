"""Bluetooth through bleak, for callers that wait: finding robots, and packets to and from one."""

import asyncio
import threading
import time
from collections.abc import Coroutine
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from typing import Any, TypeVar

from bleak import BleakClient, BleakScanner
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData
from bleak.exc import BleakBluetoothNotAvailableError, BleakDBusError, BleakError

from tropism_host.link.client import RobotError
from tropism_host.link.waiting import POLL_S

SERVICE, FROM_HOST, TO_HOST = (f"6e40000{number}-b5a3-f393-e0a9-e50e24dcca9e" for number in (1, 2, 3))
SEARCH_S = 8.0
_FRESH_S = 2.0

_NO_ADAPTER = "this computer has no Bluetooth Low Energy adapter. Plug one in, or use a USB cable"
_NO_SERVICE = "this computer's Bluetooth service is not running. Start it, or use a USB cable"
_DENIED = "this program may not use Bluetooth. Allow your terminal to, in the system's settings for privacy"
_BARRED = "this user may not use Bluetooth. On Linux, join the group bluetooth; else ask the administrator"
_OFF = "Bluetooth is switched off on this computer. Switch it on"
# By bleak's reason, or on Linux by the name of the error from D-Bus or from its socket.
_UNAVAILABLE = {
    **dict.fromkeys(["NO_BLUETOOTH", "NO_BLE_CENTRAL_ROLE"], _NO_ADAPTER),
    **dict.fromkeys(["POWERED_OFF", "NotReady"], _OFF),
    **dict.fromkeys(["DENIED_BY_USER", "DENIED_BY_UNKNOWN"], _DENIED),
    **dict.fromkeys(["DENIED_BY_SYSTEM", "AccessDenied", "NotAuthorized", "PermissionError"], _BARRED),
    **dict.fromkeys(["ServiceUnknown", "NameHasNoOwner", "NoSuchUnit", "TimedOut"], _NO_SERVICE),
    **dict.fromkeys(["FileNotFoundError", "ConnectionRefusedError"], _NO_SERVICE),
}

Result = TypeVar("Result")
Heard = dict[str, tuple[BLEDevice, int]]
"""By name, each robot and the strength of its signal."""
_loop_made = threading.Lock()
_connecting = asyncio.Lock()  # Most adapters refuse to make two connections at once.


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="tropism bluetooth", daemon=True).start()
    return loop


def wait_for(work: Coroutine[Any, Any, Result]) -> Result:
    """Run `work` on the one thread that serves all robots' radios."""
    with _loop_made:
        loop = _event_loop()
    return asyncio.run_coroutine_threadsafe(work, loop).result()


class _Scan:
    """One scan for all who listen, since Linux refuses a program a second."""

    def __init__(self) -> None:
        self._listeners: dict[object, Heard] = {}
        self._changing = asyncio.Lock()
        self._scanner: BleakScanner | None = None
        self._began = 0.0

    async def listen(self, seconds: float, until: str | None = None) -> Heard:
        heard: Heard = {}
        self._listeners[listener := object()] = heard
        try:
            async with self._changing:
                # An old scan may have died unnoticed, as when Bluetooth was switched off meanwhile.
                if not self._scanner or time.monotonic() - self._began > _FRESH_S:
                    await self._stop()
                    await self._start()
            deadline = time.monotonic() + seconds
            while until not in heard and time.monotonic() < deadline:
                await asyncio.sleep(POLL_S)
            return heard
        finally:
            del self._listeners[listener]
            async with self._changing:
                if not self._listeners:
                    await self._stop()

    async def _start(self) -> None:
        try:
            await (scanner := BleakScanner(self._hear, [SERVICE])).start()
        except (BleakError, OSError) as error:
            raise _unavailable(error) from None
        self._scanner, self._began = scanner, time.monotonic()

    async def _stop(self) -> None:
        scanner, self._scanner = self._scanner, None
        if scanner:
            with suppress(BleakError, OSError):  # Linux may object if the scan has just ended
                await scanner.stop()

    def _hear(self, device: BLEDevice, advertisement: AdvertisementData) -> None:
        if name := advertisement.local_name:
            for heard in self._listeners.values():
                heard[name] = device, advertisement.rssi


_scan = _Scan()


def robots_in_range(seconds: float) -> list[tuple[str, int]]:
    """The name and signal strength, in dBm, of all that offer the service. A connected robot is silent."""
    return sorted((name, dbm) for name, (_, dbm) in wait_for(_scan.listen(seconds)).items())


class Channel:
    """A connection. `arrived` gets each packet, and None when it has ended."""

    def __init__(self, name: str) -> None:
        self.arrived: SimpleQueue[bytes | None] = SimpleQueue()
        self.heard_at = time.monotonic()
        self._unsent: asyncio.Queue[bytes] = asyncio.Queue()
        wait_for(self._connect(name))

    def send(self, data: bytes) -> None:
        _event_loop().call_soon_threadsafe(self._unsent.put_nowait, data)

    def close(self) -> None:
        wait_for(self._disconnect())

    async def _connect(self, name: str) -> None:
        if name not in (heard := await _scan.listen(SEARCH_S, until=name)):
            raise RobotError(
                f"no robot named {name} is in range. Switch it on, bring it nearer, and close any other "
                "program that is connected to it. `tropism robots` lists those in range"
            )
        device, _ = heard[name]
        self._client = BleakClient(device, lambda _: self.arrived.put(None), [SERVICE], timeout=SEARCH_S)
        self._sender: asyncio.Task[None] | None = None
        try:
            async with _connecting:
                await self._client.connect()
            self.arrived = SimpleQueue()  # bleak also reports the end of each attempt that it has retried
            await self._client.start_notify(TO_HOST, self._hear)
        except (BleakError, OSError) as error:
            await self._disconnect()
            raise RobotError(
                f"{name} was heard, but the connection failed ({error!r}). Bring it nearer; or, if this "
                "computer's adapter has all the connections that it can hold, close one"
            ) from None
        self._sender = asyncio.create_task(self._keep_sending())

    def _hear(self, _: object, packet: bytearray) -> None:
        self.heard_at = time.monotonic()
        self.arrived.put(bytes(packet))

    async def _keep_sending(self) -> None:
        try:
            while data := await self._unsent.get():
                target = self._client.services.get_characteristic(FROM_HOST)
                size = target.max_write_without_response_size if target else len(data)
                for start in range(0, len(data), size):
                    await self._client.write_gatt_char(FROM_HOST, data[start : start + size], response=False)
        except (BleakError, OSError):
            self.arrived.put(None)

    async def _disconnect(self) -> None:
        if self._sender:
            self._sender.cancel()
        with suppress(BleakError, OSError):
            await asyncio.wait_for(self._client.disconnect(), SEARCH_S)


def _unavailable(error: Exception) -> RobotError:
    match error:
        case BleakBluetoothNotAvailableError():
            kind = error.reason.name
        case BleakDBusError():
            kind = error.dbus_error.rpartition(".")[2]
        case _:
            kind = type(error).__name__
    otherwise = f"Bluetooth does not work on this computer ({error}). Switch it off and on again"
    return RobotError(_UNAVAILABLE.get(kind, otherwise))
