"""Starting, stopping, faults and finding food."""

from bench import Bench, Board, near, steady
from expect import raises
from tropism import State, Total
from tropism.errors import Refusal

CRUISE = [State("forage", [("cruise", steady(60))])]


def last_stop(robot):
    robot.tick()
    assert not robot.runtime.running
    assert robot.motors == (0, 0)
    assert robot.board.halts
    assert not robot.board.armed
    return robot.said("stop")[-1][2:]


def told_faults(robot):
    return [fields[4] for fields in robot.said("about") if fields[3] == "fault"]


def test_it_stands_still_until_the_button_which_also_stops_it():
    robot = Bench(CRUISE, started=False)
    assert robot.tick(5) == (0, 0)
    assert not robot.board.armed
    robot.board.pressed = True
    assert robot.tick(2) == (60, 60)
    assert robot.board.armed
    robot.board.pressed = True
    assert last_stop(robot) == ["button", None]


def test_an_exception_anywhere_in_the_program_stops_it_with_a_traceback():
    def boom(bot):
        return 1 // (bot.floor - 1)

    def in_behaviour(bot):
        while True:
            yield bot.drive(60, 60 + boom(bot))

    for states in (
        [State("s", [in_behaviour])],
        [State("s", [steady(60)], reward=boom)],
        [State("s", [steady(60)], when=lambda bot: not boom(bot)), CRUISE[0]],
    ):
        robot = Bench(states)
        assert robot.tick()[0] == 60
        robot.board.floor = 1
        reason, detail = last_stop(robot)
        assert reason == "exception"
        assert "in boom" in detail
        assert "ZeroDivisionError" in detail
        robot.board.floor = 0
        assert robot.command("start") == "ok"
        assert robot.tick()[0] == 60


def test_an_effort_that_is_no_number_stops_it():
    for effort in (None, "60", float("nan")):
        assert last_stop(Bench([State("s", [steady(effort, 1)])]))[0] == "exception"


def test_a_reward_that_is_no_number_is_named():
    for value in (None, "5", float("nan"), float("inf")):
        robot = Bench([State("s", [steady(60)], trial_ms=20, reward=lambda bot, value=value: value)])
        assert "its reward function gave" in last_stop(robot)[1]
        assert robot.policy().count(0) == 0


def test_a_finally_that_raises_cannot_keep_the_robot_running():
    def stubborn(bot):
        try:
            yield bot.drive(60, 60, ms=9000)
        finally:
            raise KeyError("tidy")

    robot = Bench([State("s", [stubborn])])
    robot.tick()
    robot.runtime.stop("host")
    assert "KeyError" in last_stop(robot)[1]


def test_a_dead_sensor_stops_only_a_program_that_reads_it():
    wary = Bench([State("evade", [steady(-60)], when=near), CRUISE[0]])
    carefree = Bench(CRUISE)
    for robot in (wary, carefree):
        robot.tick()
        robot.board.range_mm = None
        robot.tick(15)
    reason, detail = last_stop(wary)
    assert reason == "sensor"
    assert "bot.range_mm is dead: no echo" in detail
    assert carefree.motors == (60, 60)
    assert carefree.said("sense")[-1][3] == [None, 0, 6000]


def test_a_missing_sensor_is_named():
    robot = Bench([State("s", [steady(60)], when=lambda bot: bot.bump_left)])
    assert "no sensor bump_left; it has range_mm, floor, battery_mv" in last_stop(robot)[1]


def test_a_low_battery_stops_it_and_keeps_it_from_starting():
    robot = Bench(CRUISE)
    robot.board.battery_mv = 3900
    assert robot.tick(24) == (60, 60)
    reason, detail = last_stop(robot)
    assert (reason, "3900 mV" in detail) == ("battery", True)
    assert robot.command("start") == "battery"
    robot.board.pressed = True
    assert robot.tick(2) == (0, 0)
    assert "battery is low" in robot.said("note")[0][2]


def test_a_driver_that_keeps_failing_is_reported_once():
    robot = Bench(CRUISE)
    robot.board.sense = lambda bot: [][0]
    robot.tick(5)
    assert len(robot.said("stop")) == 1


def test_a_cause_is_kept_across_reboots_until_a_host_has_heard_it():
    Bench(CRUISE, cause="cause.json").runtime.fail("watchdog", "it hung")
    by_button = Bench(CRUISE, cause="cause.json")
    assert by_button.tick() == (60, 60)
    robot = Bench(CRUISE, started=False, cause="cause.json")
    assert robot.command("start") == "ok"
    robot = Bench(CRUISE, started=False, cause="cause.json")
    robot.tick()
    assert (told_faults(by_button), told_faults(robot)) == (["watchdog"], [])


def test_a_robot_without_a_program_talks_and_will_not_start():
    robot = Bench(None, started=False)
    robot.runtime.fail("program", "SyntaxError")
    robot.send("describe", 5, 0)
    robot.tick(60)
    assert told_faults(robot) == ["program"]
    with raises(Refusal, "did not load"):
        robot.runtime.start()


def test_garbage_is_collected_every_two_seconds_or_as_soon_after_as_there_is_time():
    robot = Bench(CRUISE)
    robot.tick(100)
    assert robot.board.collections == 1
    robot.board.slack = False
    robot.tick(5)
    robot.board.slack = True
    robot.tick(5)
    assert robot.board.collections == 2


def meals(behaviour, floors, start_floor=0):
    """`floors` holds (darkness, ticks) in turn."""
    board = Board()
    board.floor = start_floor
    span = 20 * sum(ticks for _, ticks in floors)
    robot = Bench(
        [State("s", [behaviour], trial_ms=span, reward=Total(lambda bot: bot.found_food))], board=board
    )
    for board.floor, ticks in floors:
        robot.tick(ticks)
    return robot.policy().mean(0)


def test_each_arrival_pays_once():
    assert meals(steady(60), [(0, 1), (600, 5), (400, 50), (900, 1)]) == 2
    assert meals(steady(-60), [(900, 1), (0, 50), (900, 1)]) == 2
    assert meals(steady(60), [(599, 5)]) == 0


def test_parking_jiggling_and_spinning_do_not_pay():
    assert meals(steady(60), [(900, 120)]) == 1
    assert meals(steady(60), [(900, 5)], start_floor=900) == 0
    assert meals(steady(60), [(900, 1), (401, 60), (900, 1)]) == 1
    assert meals(steady(60), [(900, 1), (0, 49)] * 3) == 1
    assert meals(steady(60, -60), [(900, 1), (0, 80)] * 2) == 1
    assert meals(steady(100, 0), [(900, 1), (0, 80)] * 2) == 1


def test_food_is_found_again_once_a_dead_floor_sensor_has_recovered():
    def hungry(bot):
        return bot.reading("floor") is not None and bot.found_food

    for ticks_alive in (0, 2):
        robot = Bench([State("eat", [steady(5)], when=hungry), CRUISE[0]], started=False)
        robot.tick()
        robot.board.floor = 0 if ticks_alive else None
        robot.tick()
        robot.runtime.start()
        robot.tick(ticks_alive)
        for robot.board.floor in (None, None, 0):
            assert robot.tick() == (60, 60)
        robot.board.floor = 900
        assert robot.tick() == (5, 5)
