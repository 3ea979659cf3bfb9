"""Switches on the radio of a robot that has been given a key."""

import json
from binascii import unhexlify

from machine import reset

from tropism.link.upload import Upload
from tropism.link.wireless import Wireless
from tropism.native import const
from tropism.storage.slots import Slots

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from tropism.runtime import Runtime


def switch_on(runtime: "Runtime", key_file: str, slots: Slots) -> None:
    """A robot whose radio fails still runs, and says so over USB."""
    try:
        from tropism.drivers.ble import Ble

        with open(key_file) as file:
            kept = json.load(file)
        upload = Upload(runtime, slots, kept["base"], reset)
        runtime.wireless = Wireless(
            runtime, runtime.link, Ble(kept["name"]), unhexlify(kept["key"]), upload.answer
        )
    except Exception as error:
        # Not the message, which could quote the key.
        cause = repr(error) if isinstance(error, (OSError, ImportError)) else type(error).__name__
        runtime.notes.append("Bluetooth is off, because it did not start (%s)" % cause)
        runtime.link.greet()
