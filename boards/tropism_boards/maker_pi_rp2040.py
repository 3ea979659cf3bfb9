"""Cytron's Maker Pi RP2040: the left motor on M1, the right on M2. It shows GP16 on a blue LED."""

from tropism_boards import pico

BOARD = pico.BOARD.replace(name="maker-pi-rp2040", led=16)
