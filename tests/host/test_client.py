"""The client against a robot on the bench, with no port, thread or clock between them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench import Bench, steady
from tropism import HOST, UCB1, State
from tropism.link import wire
from tropism_host.events import Choice, Entry, Hello, Lost, Note, Score, Sense, Trial
from tropism_host.link.client import Client


class Line:
    """Joins a client to a robot. `alter` may change or drop what the robot says."""

    def __init__(self, robot=None, client=None):
        state = State("s", [("a", steady(10)), ("b", steady(20))], trial_ms=100, policy=UCB1, reward=HOST)
        self.robot = robot or Bench([state], started=False)
        self.client = client or Client(77)
        self.events, self.sent, self.now = [], [], 0.0
        self.alter = lambda kind, fields: (kind, *fields)
        self.carries = True

    def run(self, ticks=10):
        port = self.robot.board.port
        for _ in range(ticks):
            data = self.client.to_send(self.now)
            self.sent += [wire.decode(line) for line in data.split(b"\r\n") if line]
            port.inbound += data if self.carries else b""
            self.robot.tick()
            frames = [wire.decode(line) for line in self.robot.lines()]
            port.outbound.clear()
            for boot, kind, fields in frames:
                if message := self.alter(kind, fields):
                    self.events += self.client.receive(wire.encode(boot, message), self.now)
            self.now += 0.02
        return self

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


def test_a_command_is_repeated_until_it_is_answered_and_no_longer():
    line = Line().run()
    line.carries, start = False, line.client.start()
    line.run(50)
    assert not start.done
    line.carries = True
    line.run(20)
    assert (start.done, start.refusal, line.client.running) == (True, None, True)
    line.sent.clear()
    assert line.run(50).sent == []


@pytest.mark.parametrize("number", [2, 78, 79, 5000, 2**30 - 1])
def test_a_stop_stops_whatever_numbers_another_host_has_used(number):
    line = Line().run()
    assert line.robot.command("start", number=number) == "ok"
    line.robot.board.port.outbound.clear()
    stop = line.client.stop()
    line.run(3)
    assert (stop.done, line.robot.runtime.running, line.client.running) == (True, False, False)


@pytest.mark.parametrize("number", [2, 78, 5000])
def test_a_start_goes_past_another_hosts_numbers(number):
    line = Line().run()
    line.robot.command("stop", number=number)
    line.robot.board.port.outbound.clear()
    start = line.client.start()
    line.run(40)
    assert (start.done, start.refusal, line.robot.runtime.running) == (True, None, True)


def test_a_start_whose_answer_was_lost_does_not_undo_another_hosts_stop():
    line = Line().run()
    hear, line.alter = line.alter, lambda kind, fields: kind != "ok" and (kind, *fields)
    start = line.client.start()
    line.run(2).robot.command("stop", number=5000)
    line.alter = hear
    line.run(40)
    assert (start.done, line.robot.runtime.running) == (True, False)


def test_a_stop_calls_off_a_start_that_is_on_its_way():
    line = Line().run()
    start = line.client.start()
    delayed = line.client.to_send(line.now)
    line.client.stop()
    line.run().robot.board.port.inbound += delayed
    line.run()
    assert (start.refusal.code, line.robot.runtime.running) == ("stale", False)


def test_only_a_teacher_says_that_it_listens():
    line = Line().run(100)
    assert [kind for _, kind, _ in line.sent] == ["describe"]
    line.client.teaching = True
    assert [kind for _, kind, _ in line.run(140).sent].count("listen") == 3


def test_an_overhearing_client_asks_nothing_and_gives_trials_their_whole_span():
    line = Line(client=Client(real_pace=True))
    line.robot.runtime.start()
    line.run(20)
    assert line.sent == []
    assert [trial.end_time - trial.start_time for trial in line.seen(Trial)] == pytest.approx([0.1] * 4)


def test_further_fields_and_unknown_parts_are_passed_over():
    def newer(kind, fields):
        if kind == "about" and fields[3:5] == ["behaviour", "b"]:
            fields[3] = "mood"
        return (kind, *fields, "more", [7])

    line = Line()
    line.alter = newer
    line.run().client.start()
    line.run(20)
    assert [behaviour.name for behaviour in line.client.hello.states[0].behaviours] == ["a"]
    assert (len(line.seen(Trial)), bool(line.seen(Sense))) == (3, True)


def test_an_unknown_kind_of_entry_leaves_no_gap():
    line = Line().run()
    for kind in "note", "hiccup", "hiccup", "note", "hiccup":
        line.robot.runtime.journal.add(kind, "text")
    line.run(100)
    assert [event.number for event in line.seen(Entry)] == [1, 4]
    assert [kind for _, kind, _ in line.sent] == ["describe"]


def test_an_unknown_report_hides_no_lost_entry():
    line = Line().run()
    line.alter = lambda kind, fields: ("weather", 200, 1) if kind == "note" else (kind, *fields)
    line.robot.runtime.journal.add("note", "text")
    line.run(2).alter = lambda kind, fields: (kind, *fields)
    line.run(60)
    assert [event.text for event in line.seen(Note | Lost)] == ["text"]


def test_it_catches_up_after_a_break():
    line = Line().run()
    line.client.start()
    hear, line.run(2).alter = line.alter, lambda kind, fields: None
    line.run(40).alter = hear
    line.client.rejoin()
    line.run(20)
    numbers = [event.number for event in line.seen(Entry)]
    assert (numbers, len(line.seen(Hello))) == (list(range(1, line.robot.runtime.journal.newest + 1)), 2)


def test_a_booting_simulator_is_a_sign_of_life_and_a_print_is_not():
    client = Client(77)
    client.receive(b"hello\r\n", 0)
    assert client.heard == 0
    assert (client.receive(wire.encode("-", ("booting",)), 0), client.heard) == ([], 1)


def test_a_description_is_one_snapshot_however_long_the_line_was_down():
    line = Line()
    line.alter = lambda kind, fields: None if kind == "about" and fields[1] == 0 else (kind, *fields)
    line.run()
    line.carries, line.alter = False, lambda kind, fields: None
    line.robot.command("force", 0, 1)
    line.run(600)
    line.carries = True
    line.alter = lambda kind, fields: None if kind == "about" and fields[1] > 0 else (kind, *fields)
    assert line.run(30).client.hello is None
    line.alter = lambda kind, fields: (kind, *fields)
    assert line.run(30).client.hello.states[0].forced == "b"


def test_clues_come_by_name_and_a_long_description_comes_whole():
    clues = ["range_mm", "floor", ("side", lambda bot: -7)]
    arms = [(name, steady(10)) for name in "abcdefgh"]
    line = Line(Bench([State("s", arms, trial_ms=100, reward=HOST, clues=clues)], started=False))
    shared = list(line.robot.policy().dump()[0])
    (state,) = line.run().client.hello.states
    assert (state.clues, state.shared) == (["range_mm", "floor", "side"], shared)
    line.client.start()
    trial = line.run().seen(Trial)[0]
    line.robot.board.floor = 900
    line.client.reward(trial, 730)
    events = [line.run(20).seen(kind)[0] for kind in (Choice, Trial, Score)]
    assert [event.clues for event in events] == 3 * [{"range_mm": 1000, "floor": 0, "side": -7}]


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    st.lists(st.tuples(st.integers(0, 1), st.sampled_from(["start", "stop", "wait"]))),
    st.randoms(use_true_random=True),
)
def test_once_two_hosts_have_each_said_stop_no_delayed_or_renumbered_start_undoes_it(orders, luck):
    first = Line().run()
    robot, clients = first.robot, [first.client, Line(first.robot, Client(5000)).run().client]
    on_the_way, now = [], 1.0
    for host, order in [*orders, (0, "stop"), (1, "stop"), *[(0, "wait")] * 30]:
        if order != "wait":
            getattr(clients[host], order)()
        now += 0.1
        for client in clients:
            on_the_way += client.to_send(now).splitlines(keepends=True) * luck.randrange(3)
        luck.shuffle(on_the_way)
        robot.board.port.inbound += b"".join(on_the_way[::2])
        del on_the_way[::2]
        robot.tick()
        for client in clients:
            client.receive(b"".join(line for line in robot.board.port.outbound if luck.random() < 0.7), now)
        robot.board.port.outbound.clear()
    assert (robot.runtime.running, robot.tick()) == (False, (0, 0))
