"""The chip of the Pico, the Maker Pi RP2040 and the XRP Beta."""

NAME = "RP2040"
# For each value of `Chassis.chip`: its pins, those that read a voltage, and those that a Wi-Fi chip takes.
PACKAGES = {"RP2040": (range(30), range(26, 30), (23, 24, 25, 29))}
PWM_SLICES = tuple(pin >> 1 & 7 for pin in range(30))  # by pin; an odd pin is its slice's second channel

# Addresses of registers.
WATCHDOG = 0x40058000
GPIO = 0x40014000  # a status and a control word for each pin
USB_FRAME = 0x50110048  # counts the host's frames, one a millisecond

UF2_FAMILIES = (0xE48BFF56,)  # of the images that can run Tropism
BOOTSEL_DRIVE = "RPI-RP2"
