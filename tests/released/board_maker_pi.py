from tropism_boards import maker_pi_rp2040
from tropism_boards.parts import Analogue, Sonar

BOARD = maker_pi_rp2040.BOARD.replace(sensors={"range_mm": Sonar(12, 13), "floor": Analogue(27)})
