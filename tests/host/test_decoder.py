import json
from binascii import crc32

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bench import Bench, steady
from tropism import HOST, UCB1, State
from tropism.errors import TropismError
from tropism.link import wire
from tropism_host.events import Entry, Health, Hello, Lost, Print, Score, Trial
from tropism_host.link.decoder import Decoder
from tropism_host.link.frames import FRAMES

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


def pupil(**options):
    behaviours = [("a", steady(10)), ("b", steady(20))]
    return Bench([State("s", behaviours, trial_ms=100, policy=UCB1, reward=HOST)], **options)


def decode(lines, decoder=None):
    return (decoder or Decoder()).feed(b"".join(line + b"\r\n" for line in lines), 0.0)


def sealed(body):
    return body + b"*%08x" % crc32(body)


def joined():
    robot, decoder = pupil(), Decoder()
    robot.tick(12)
    decode(robot.lines(), decoder)
    return robot, decoder


def test_the_journal_comes_out_in_order_and_once():
    robot = pupil()
    robot.tick(30)
    lines = list(robot.lines())
    shuffled = decode(lines[:4] + lines[:3:-1] + lines[4:])
    assert [event.number for event in shuffled if isinstance(event, Entry)] == list(range(1, 14))


def test_a_gap_is_asked_for_and_given_up_once_it_is_gone():
    robot, decoder = pupil(), Decoder()
    robot.tick(10)
    decode(
        [line for line in robot.lines() if b"choose [2," not in line and b"trial [3," not in line], decoder
    )
    assert decoder.wanted() == ("resend", 2, 3)
    lost, *rest = decoder.feed(wire.encode(robot.boot, ("gone", 5)), 0.0)
    assert (type(lost), lost.first, lost.last) == (Lost, 2, 3)
    assert [event.number for event in rest] == [4, 5]
    assert decoder.wanted()[0] == "describe"


def test_times_unwrap_and_follow_the_hosts_clock_at_any_rate():
    robot, decoder, events = pupil(started=False), Decoder(), []
    robot.runtime.journal.now_ms = 2**30 - 140
    robot.runtime.link.greet()
    robot.runtime.start()
    for tick in range(10):
        robot.tick()
        events += decoder.feed(b"".join(robot.board.port.outbound), 1000 + tick * 0.002)
        robot.board.port.outbound.clear()
    second = [event for event in events if isinstance(event, Trial)][1]
    assert (second.start_ms, second.end_ms) == (2**30 - 40, 2**30 + 60)
    assert (second.start_time, second.end_time) == pytest.approx((1000.010, 1000.020), abs=1e-6)


def test_prints_are_told_from_damaged_frames():
    robot, decoder = joined()
    health = next(line for line in robot.lines() if b" health " in line)
    events = decode([b"#top \xff", health[:-3], health[4:], b"x" * 9000, b"half" + health], decoder)
    assert [event.text for event in events if isinstance(event, Print)] == ["#top \ufffd", "half"]
    assert (type(events[-1]), events[-1].damaged_to_host) == (Health, 3)


def test_another_protocol_version_is_named_but_a_damaged_digit_is_not():
    with pytest.raises(TropismError, match="protocol version 2"):
        decode([sealed(b"#t2 whatever comes")])
    assert decode([wire.encode("bcdfgh", ("gone", 1)).replace(b"#t1", b"#t2")]) == []


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.integers(0, 3) | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)
kinds = st.sampled_from([*FRAMES, "about", "describe", "resend"])


@seeded
@given(st.lists(st.binary(max_size=200), max_size=6), st.data())
def test_arbitrary_and_mangled_bytes_reward_nothing_at_either_end(chunks, data):
    robot, decoder = joined()
    reward = wire.encode(robot.boot, ("reward", 1, 1, 730))[:-2]
    score = wire.encode(robot.boot, ("score", 7, 240, 1, "s", "a", "policy", "host", 730000))[:-2]
    start = data.draw(st.integers(1, len(reward) - 2))
    patch = data.draw(st.binary(max_size=4).filter(lambda patch: patch != reward[start : start + 1]))
    assume(reward not in reward[:start] + patch + reward[start + 1 :])
    events = []
    for chunk in [*chunks, reward[:start] + patch + reward[start + 1 :] + b"\n"]:
        robot.board.port.inbound += chunk
        robot.tick()
        events += decoder.feed(chunk, 0.0)
    events += decode([score[:start] + b"\xfe" + patch + score[start + 1 :]], decoder)
    assert (robot.runtime.running, robot.runtime.learners[0].chooser.updates) == (True, 0)
    assert not any(isinstance(event, Score) for event in events)
    robot.board.port.inbound += reward + b"\n"
    robot.tick()
    assert robot.runtime.learners[0].chooser.updates == 1


@seeded
@given(
    st.lists(
        st.tuples(kinds | st.sampled_from(["force", "reward"]), st.lists(values, max_size=9)), max_size=5
    )
)
def test_intact_frames_with_arbitrary_fields_crash_neither_end(frames):
    robot, decoder = joined()
    for kind, fields in frames:
        line = wire.encode(robot.boot, (kind, *fields))
        robot.board.port.inbound += line
        robot.tick(2)
        decoder.feed(line, 0.0)
    assert robot.runtime.error is None
    assert isinstance(decoder.hello, Hello)


@seeded
@given(st.data())
def test_a_real_stream_with_any_one_field_replaced_crashes_no_decoder(data):
    robot, _ = joined()
    lines = list(robot.lines())
    index = data.draw(st.integers(0, len(lines) - 1))
    boot, kind, fields = wire.decode(lines[index])
    fields[data.draw(st.integers(0, len(fields) - 1))] = data.draw(values)
    lines[index] = sealed(f"#t1 {boot} {kind} {json.dumps(fields)}".encode())
    numbers = [event.number for event in decode(lines) if isinstance(event, Entry)]
    assert numbers == sorted(set(numbers))
