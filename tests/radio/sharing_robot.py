"""A robot that scores its own trials. Its arguments are its name, its key and its boot."""

import json
import sys
from binascii import unhexlify

from on_board import TICK_MS, serve

from aerial import switch_radio_on
from bench import Board, steady
from tropism import State
from tropism.runtime import Runtime


def answer(_):
    learner = runtime.learners[0]
    known = sum(map(learner.policy.count, (0, 1)))
    return json.dumps({"played": sum(learner.played[::2]), "known": known, "running": runtime.running})


behaviours = [("slow", steady(10)), ("fast", steady(20))]
board = Board()
board.tick_ms, board.port.room = TICK_MS, 0
state = State("learn", behaviours, trial_ms=400, reward=lambda bot: bot.wanted_left, clues=["floor"])
runtime = Runtime([state], board, 1, int(sys.argv[3]))
serve(runtime, switch_radio_on(runtime, sys.argv[1], unhexlify(sys.argv[2])), answer)
