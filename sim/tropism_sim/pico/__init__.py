"""The emulated RP2040. Needs the extra `pico`."""
