"""Bluetooth through bleak, for callers that wait: finding robots, and packets to and from one."""

import asyncio
import threading
from collections.abc import Coroutine
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from typing import Any, TypeVar

from bleak import BleakClient, BleakScanner
from bleak.exc import BleakBluetoothNotAvailableError, BleakDBusError, BleakError

from tropism_host.link.client import RobotError

SERVICE, FROM_HOST, TO_HOST = (f"6e40000{number}-b5a3-f393-e0a9-e50e24dcca9e" for number in (1, 2, 3))
SEARCH_S = 8.0

_NO_ADAPTER = "this computer has no Bluetooth Low Energy adapter. Plug one in, or use a USB cable"
_NO_SERVICE = "this computer's Bluetooth service is not running. Start it, or use a USB cable"
_DENIED = "this program may not use Bluetooth. Allow your terminal to, in the system's settings for privacy"
_UNAVAILABLE = {
    "NO_BLUETOOTH": _NO_ADAPTER,
    "NO_BLE_CENTRAL_ROLE": _NO_ADAPTER,
    "POWERED_OFF": "Bluetooth is switched off on this computer. Switch it on",
    "DENIED_BY_USER": _DENIED,
    "DENIED_BY_SYSTEM": "this user may not use Bluetooth. On Linux, join the group bluetooth",
    "DENIED_BY_UNKNOWN": _DENIED,
}

Result = TypeVar("Result")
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


def robots_in_range(seconds: float) -> list[tuple[str, int]]:
    """The name and signal strength, in dBm, of all that offer the service. A connected robot is silent."""
    try:
        found = wait_for(BleakScanner.discover(seconds, return_adv=True, service_uuids=[SERVICE]))
    except (BleakError, OSError) as error:
        raise _unavailable(error) from None
    return sorted((heard.local_name, heard.rssi) for _, heard in found.values() if heard.local_name)


class Channel:
    """A connection. `arrived` gets each packet, and None when it has ended."""

    def __init__(self, name: str) -> None:
        self.arrived: SimpleQueue[bytes | None] = SimpleQueue()
        self._unsent: asyncio.Queue[bytes] = asyncio.Queue()
        wait_for(self._connect(name))

    def send(self, data: bytes) -> None:
        _event_loop().call_soon_threadsafe(self._unsent.put_nowait, data)

    def close(self) -> None:
        wait_for(self._disconnect())

    async def _connect(self, name: str) -> None:
        try:
            device = await BleakScanner.find_device_by_name(name, SEARCH_S, service_uuids=[SERVICE])
        except (BleakError, OSError) as error:
            raise _unavailable(error) from None
        if device is None:
            raise RobotError(
                f"no robot named {name} is in range. Switch it on, bring it nearer, and close any other "
                "program that is connected to it. `tropism robots` lists those in range"
            )
        self._client = BleakClient(device, lambda _: self.arrived.put(None), [SERVICE], timeout=SEARCH_S)
        self._sender: asyncio.Task[None] | None = None
        try:
            async with _connecting:
                await self._client.connect()
            await self._client.start_notify(TO_HOST, lambda _, packet: self.arrived.put(bytes(packet)))
        except (BleakError, OSError) as error:
            await self._disconnect()
            raise RobotError(
                f"{name} was heard, but the connection failed ({error!r}). Bring it nearer"
            ) from None
        self._sender = asyncio.create_task(self._keep_sending())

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
    if isinstance(error, BleakBluetoothNotAvailableError) and error.reason.name in _UNAVAILABLE:
        return RobotError(_UNAVAILABLE[error.reason.name])
    no_bluez = isinstance(error, BleakDBusError) and "ServiceUnknown" in error.dbus_error
    if no_bluez or isinstance(error, FileNotFoundError | ConnectionRefusedError):
        return RobotError(_NO_SERVICE)
    return RobotError(f"Bluetooth does not work on this computer ({error}). Switch it off and on again")
