"""The chip of the Pico 2 (RP2350A) and the XRP (RP2350B)."""

NAME = "RP2350"
PACKAGES = {
    "RP2350A": (range(30), range(26, 30), (23, 24, 25, 29)),
    "RP2350B": (range(48), range(40, 48), (26, 27, 28, 29)),
}
PWM_SLICES = tuple(pin >> 1 & 7 if pin < 32 else 8 + (pin >> 1 & 3) for pin in range(48))

WATCHDOG = 0x400D8000
GPIO = 0x40028000
USB_FRAME = 0x50110048

UF2_FAMILIES = (0xE48BFF59, 0xE48BFF5A)  # Arm, then RISC-V, which loads no Arm machine code
BOOTSEL_DRIVE = "RP2350"
