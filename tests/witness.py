"""A robot on the bench, and every event that a host would get from it."""

from contextlib import contextmanager
from random import Random

import pytest

from bench import Bench, near, steady
from tropism import HOST, UCB1, EpsilonGreedy, State
from tropism_host.events import Trial
from tropism_host.link.decoder import Decoder
from tropism_host.runs.history import History
from tropism_host.runs.recording import Recorder

BEHAVIOURS = [("slow", steady(20)), ("brisk", steady(50)), ("fast", steady(80))]


def program(policy=UCB1, behaviours=BEHAVIOURS):
    """Two states that are scored on the robot, with fractions, and whose trials overlap."""
    escapes = [("left", steady(-30, -60)), ("right", steady(-60, -30))]
    return [
        State("evade", escapes, when=near, trial_ms=60, policy=EpsilonGreedy, reward=lambda bot: bot.floor),
        State(
            "forage",
            behaviours,
            trial_ms=100,
            policy=policy,
            reward=lambda bot: abs(bot.wanted_left) * bot.floor / 10_000,
            rewards=(0, 10),
        ),
    ]


def taught(**options):
    return [State("trick", BEHAVIOURS, trial_ms=100, policy=UCB1, reward=HOST, rewards=(-5, 5), **options)]


def with_clues(**options):
    """`slow` pays 900 if the trial began on a floor under 500, and `fast` if not. All else pays 100."""

    def reward(bot):
        return 900 if bot.wanted_left == (20 if bot.floor < 500 else 80) else 100

    clues = ["floor", ("state", lambda bot: bot.range_mm - 2000)]
    return [State("pick", BEHAVIOURS, **{"trial_ms": 20, "reward": reward, "clues": clues} | options)]


class Witness(Bench):
    """With `after`, it is the same robot rebooted, and the events carry on."""

    def __init__(self, states, after=None, **options):
        self.events = after.events if after else []
        self.host_time = after.host_time + 3 if after else 1_800_000_000.0
        self.deaf = False
        self._decoder = Decoder()
        self._random = Random(1)
        self._heard = 0
        super().__init__(states, boot=len(self.events) + 1, seed=len(self.events) + 1, **options)

    def tick(self, count=1):
        outbound = self.board.port.outbound
        for _ in range(count):
            super().tick()
            self.host_time += 0.02
            if not self.deaf:
                self.events += self._decoder.feed(b"".join(outbound[self._heard :]), self.host_time)
                if wanted := self._decoder.wanted():
                    self.send(*wanted)
            self._heard = len(outbound)

    def roam(self, ticks):
        for _ in range(ticks):
            self.board.floor = self._random.randrange(1000)
            self.board.range_mm = 100 if self._random.random() < 0.05 else 1000
            self.tick()
        return self

    def join(self, request=7):
        """Arrive as a new host."""
        self._decoder = Decoder(request)
        self.send("describe", request, 0)
        self.tick()

    def finish(self):
        self.runtime.stop("button")
        self.tick(20)
        return self

    def waiting(self):
        """The numbers of this boot's trials that have asked for a reward."""
        asked = [event.id for event in self.events if isinstance(event, Trial) and event.waiting]
        return [int(name[7:]) for name in asked if name.startswith(self.boot)]

    def tallies(self):
        """What the robot itself knows, in the form of a summary's `states`."""
        tallies = {}
        for learner in self.runtime.learners:
            rows = zip(learner.names, learner.policy.dump()[1], strict=True)
            tallies[learner.name] = {
                name: {"trials": row[1], "mean": row[2] / (1000 * row[1]) if row[1] else None}
                for name, row in rows
            }
        return tallies


def history_of(events):
    history = History()
    for event in events:
        history.add(event)
    return history


@contextmanager
def disk_full_at(size):
    """No file of this process can grow beyond `size` bytes."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def record(events, path):
    with Recorder(path, overwrite=True) as recorder:
        for event in events:
            recorder.add(event)
    return path
