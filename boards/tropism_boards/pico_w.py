"""A Raspberry Pi Pico W or Pico 2 W, wired as the `pico` is."""

from tropism_boards import pico

BOARD = pico.BOARD.replace(name="pico-w", wifi=True)
