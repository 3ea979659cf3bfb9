from bench import Board
from tropism.guard import Guard


def guarded(max_effort=80, slew=100_000):
    board = Board()
    board.max_effort, board.slew = max_effort, slew
    return board, Guard(board)


def drive(board, guard, left, right):
    guard.drive(left, right)
    assert (guard.left, guard.right) == (board.left, board.right)
    return board.left, board.right


def test_effort_is_capped_and_a_curve_keeps_its_shape():
    board, guard = guarded()
    assert drive(board, guard, 80, -80) == (80, -80)
    assert drive(board, guard, 79, 3) == (79, 3)
    assert drive(board, guard, 100, 50) == (80, 40)
    assert drive(board, guard, -50, -100) == (-40, -80)
    assert drive(board, guard, -81, 0) == (-80, 0)
    assert drive(board, guard, 0, 81) == (0, 80)
    assert drive(board, guard, 90, 3) == (80, 3)
    assert drive(board, guard, -3, 90) == (-3, 80)
    assert drive(board, guard, 10**30, -(10**30)) == (80, -80)


def test_each_wheel_changes_no_faster_than_the_slew():
    board, guard = guarded(slew=500)
    assert [drive(board, guard, 21, -11) for _ in range(4)] == [(10, -10), (20, -11), (21, -11), (21, -11)]
    assert [drive(board, guard, 21, 5) for _ in range(2)] == [(21, -1), (21, 5)]
    assert [drive(board, guard, -5, 5) for _ in range(3)] == [(11, 5), (1, 5), (-5, 5)]


def test_a_second_changes_effort_by_the_slew_whatever_it_is():
    for tick_ms in (10, 20, 40):
        for slew in (10, 30, 49, 51, 90):
            board = Board()
            board.slew, board.tick_ms = slew, tick_ms
            guard = Guard(board)
            efforts = [drive(board, guard, 100, -100) for _ in range(1000 // tick_ms)]
            assert efforts[-1] == (slew, -slew)
            assert efforts[0][0] == slew * tick_ms // 1000


def test_stopping_is_immediate_and_the_next_start_is_gentle():
    for stop in (Guard.rest, Guard.halt):
        board, guard = guarded(slew=500)
        for _ in range(9):
            guard.drive(80, -80)
        stop(guard)
        assert (board.left, board.right, guard.left, guard.right) == (0, 0, 0, 0)
        assert board.halts == (stop is Guard.halt)
        assert drive(board, guard, 80, -80) == (10, -10)


def test_a_battery_is_flat_after_half_a_second_below_the_limit():
    _, guard = guarded()
    assert [guard.battery_is_flat(3999, ms) for ms in (499, 1)] == [False, True]
    assert [guard.battery_is_flat(mv, 499) for mv in (4000, 3999, 4000, 3999)] == [False] * 4
    assert guard.battery_is_flat(3999, 1)
    guard.halt()
    assert [guard.battery_is_flat(3999, ms) for ms in (499, 1)] == [False, True]
