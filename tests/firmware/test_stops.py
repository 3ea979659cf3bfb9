"""Nothing stands between a stop and the motors."""

from bench import Bench, Board, steady
from tropism import UCB1, State
from tropism.link import wire
from tropism.rng import Random

CRUISE = [State("forage", [("cruise", steady(60))])]


def standing():
    return Bench(CRUISE, started=False)


def test_a_stop_with_any_number_stops_and_the_start_is_not_obeyed_again():
    for start, stop in ((9, 7), (5, 5), (5, 0), (5, -1)):
        robot = standing()
        assert robot.command("start", number=start) == "ok"
        assert robot.command("stop", number=stop) == "ok"
        assert robot.command("start", number=start) == "repeated"
        assert robot.tick() == (0, 0)


def test_the_same_stop_stops_again():
    robot = standing()
    for _ in range(2):
        robot.runtime.start("button")
        assert robot.tick() == (60, 60)
        assert robot.command("stop", number=3) == "ok"
        assert robot.tick() == (0, 0)


def test_a_stop_for_any_boot_bars_the_starts_before_it_and_says_how_to_number_the_next():
    robot = standing()
    assert robot.command("stop", number=6, boot="-") == "ok"
    assert robot.command("start", number=5) == robot.command("start", number=6) == "stale"
    assert robot.said("no")[-1][3] == 6
    assert robot.command("start", number=7) == "ok"


def test_an_oddly_made_stop_still_stops():
    for fields in ((), (1, 2), ("now",), (1 << 30,)):
        robot = Bench(CRUISE)
        robot.send("stop", *fields)
        assert robot.tick() == (0, 0)
    robot = Bench(CRUISE)
    robot.board.port.inbound = b"#t1 - descr" + wire.encode("-", ("stop", 1))
    assert robot.tick() == (0, 0)


def test_a_stop_that_comes_during_a_save_is_obeyed_before_the_wheels_turn_again():
    class Pausing(Board):
        during_pause = None

        def watch(self, armed):
            if self.armed and not armed and self.during_pause:
                self.during_pause()
                self.during_pause = None
            self.armed = armed

    def send_stop():
        robot.board.port.inbound += b"noise\n" * 40
        robot.send("stop", 1)

    def press():
        robot.board.pressed = True

    for stop in (send_stop, press):
        state = State("s", [("a", steady(60)), ("b", steady(60))], policy=UCB1, reward=lambda bot: 5)
        robot = Bench([state], board=Pausing(), memory="paused.json")
        robot.board.during_pause = stop
        robot.board.slack = False
        while robot.board.during_pause:
            robot.runtime.tick(5000)
        assert (robot.runtime.running, robot.motors, robot.board.armed) == (False, (0, 0), False)


def test_in_any_interleaving_of_two_hosts_every_stop_stops_and_no_earlier_start_undoes_it():
    random = Random(9)
    restarts = 0
    for _ in range(25):
        robot = standing()
        robot.board.port.room = 0  # nobody reads the replies
        numbers = [random.below(6), random.below(6)]
        sent = []  # none ever leaves the line, so each may come late, again, or never
        last_stop = [0, 0]
        for _ in range(30):
            if not sent or not random.below(3):
                host = random.below(2)
                numbers[host] += 1
                kind = ("start", "stop")[random.below(2)]
                boot = "-" if kind == "stop" and random.below(2) else robot.boot
                sent.append((host, kind, numbers[host], boot))
            host, kind, number, boot = sent[max(random.below(len(sent)), random.below(len(sent)))]
            was_running = robot.runtime.running
            robot.send(kind, number, boot=boot)
            robot.tick()
            if kind == "stop":
                last_stop[host] = max(last_stop[host], number)
                assert (robot.runtime.running, robot.motors) == (False, (0, 0))
            elif number < last_stop[host]:
                assert robot.runtime.running == was_running
            elif any(last_stop):
                restarts += robot.runtime.running and not was_running
    assert restarts > 10
