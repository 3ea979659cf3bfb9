"""A robot that asks for rewards as fast as they come. Its arguments are its name and its key."""

import json
import sys
from binascii import unhexlify

from on_board import TICK_MS, serve

from aerial import switch_radio_on
from bench import Board, steady
from tropism import HOST, UCB1, State
from tropism.runtime import Runtime

MOST_WAITING = 6


def credited():
    return sum(runtime.learners[0].policy.count(arm) for arm in (0, 1))


def answer(word):
    if word == "press":
        board.pressed = True
    total = sum(row[2] for row in runtime.learners[0].policy.dump()[1]) // 1000
    return json.dumps(
        {
            "credited": credited(),
            "total": total,
            "running": runtime.running,
            "newest": runtime.link.commands.newest,
        }
    )


state = State(
    "learn",
    [("slow", steady(10)), ("fast", steady(20))],
    when=lambda bot: runtime.journal.trials - credited() < MOST_WAITING,
    trial_ms=20,
    policy=UCB1,
    reward=HOST,
)
board = Board()
board.tick_ms, board.port.room = TICK_MS, 0
runtime = Runtime([state], board, 1, 1)
serve(runtime, switch_radio_on(runtime, sys.argv[1], unhexlify(sys.argv[2])), answer)
