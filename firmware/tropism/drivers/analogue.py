"""A voltage, scaled: floor, light and battery."""

from machine import ADC, Pin

from tropism.native import micropython


class AnalogueSensor:
    """Reads 0 at the raw reading `low`, `top` at `high`, and never outside that range."""

    def __init__(self, pin: int, low: int, high: int, top: int) -> None:
        self._adc = ADC(Pin(pin))
        # The converter has 12 bits. Dropping the other four keeps the product below 2**30.
        self._low = low >> 4
        self._span = (high >> 4) - self._low
        self._top = top

    @micropython.viper
    def read(self) -> int:
        top = int(self._top)
        value = ((int(self._adc.read_u16()) >> 4) - int(self._low)) * top // int(self._span)
        return 0 if value < 0 else top if value > top else value
