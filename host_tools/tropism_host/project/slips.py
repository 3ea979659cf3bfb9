"""A student's usual slips: code that is good Python, and does not do what it seems to."""

import ast
from collections.abc import Iterator

from tropism_host.project.costs import LONG_WAIT, WAIT_CURE, WATCHDOG_MS
from tropism_host.project.findings import Finding
from tropism_host.project.source import Function, Source, mentions, own_nodes, yields

_SLEEPS_MS = {"time.sleep": 1000, "time.sleep_ms": 1, "time.sleep_us": 0.001}
_NOTICEABLE_MS = 20


def slips_at(source: Source, node: ast.AST) -> Iterator[Finding]:
    for place, problem, cure, fatal in _slips(source, node):
        yield source.finding(place, problem, cure, fatal=fatal)


def _slips(source: Source, node: ast.AST) -> Iterator[tuple[ast.AST, str, str, bool]]:
    match node:
        case ast.Expr(ast.Call(function)) if _is_drive(function):
            if not _is_obeyed(source, node):
                yield node, "this drive does nothing without a yield", "Write `yield bot.drive(...)`", False
        case ast.Expr(ast.Call(function)) | ast.Return(ast.Call(function)) | ast.Yield(ast.Call(function)):
            # A plain function may return a behaviour's steps, as a lambda does.
            passed_on = isinstance(node, ast.Return) and not _in_generator(source, node)
            if _is_behaviour(source, function) and not passed_on:
                name = ast.unparse(function)
                yield node, f"{name} is called, but never runs", f"Write `yield from {name}(...)`", False
        case ast.Expr(ast.Name() as name) if _is_behaviour(source, name):
            yield node, f"{name.id} is named, but never runs", f"Write `yield from {name.id}(bot)`", False
        case ast.YieldFrom(ast.Call(function)) if _is_drive(function):
            yield node, "a drive is one step, not a behaviour", "Write `yield bot.drive(...)`", False
        case ast.keyword("when" | "until" | "reward" as role, value):
            if isinstance(value, ast.Call) and mentions([value.func]) & {"Total", "Final"} and value.args:
                value = value.args[0]
            if isinstance(function := source.meaning(value), ast.FunctionDef):
                answers = [
                    part for part in own_nodes(*function.body) if isinstance(part, ast.Return) and part.value
                ]
                if yields(*function.body) or not answers:
                    problem = f"{function.name} returns nothing, and {role}= needs its answer"
                    yield function, problem, "End it with `return ...`, and give it no `yield`", False
        case (
            ast.If(test)
            | ast.While(test)
            | ast.IfExp(test)
            | ast.Lambda(_, test)
            | ast.UnaryOp(ast.Not(), test)
        ) if isinstance(test, ast.Name):
            if isinstance(source.meaning(test), ast.FunctionDef):
                yield (
                    test,
                    f"{test.id} is not called, so it always counts as true",
                    f"Write `{test.id}(bot)`",
                    False,
                )
        case ast.Try(body, _, _, cleanup) if yields(*body):
            for step in yields(*cleanup)[:1]:
                problem = "a behaviour that has lost control cannot yield in `finally`"
                yield step, problem, "Move this step out of it; the motors need no stopping there", True
        case ast.Call(function, [time, *_]) if source.origin(function) in _SLEEPS_MS and _in_generator(
            source, node
        ):
            length = source.value(time)
            ms = length * _SLEEPS_MS[source.origin(function)] if isinstance(length, int | float) else 0
            if ms >= WATCHDOG_MS:
                yield node, LONG_WAIT, WAIT_CURE, True
            elif ms >= _NOTICEABLE_MS:
                yield node, "the robot reacts to nothing while it sleeps", WAIT_CURE, False
        case ast.Call(function) if source.origin(function) == "builtins.input":
            yield (
                node,
                "nobody types at a robot, so input() waits for ever",
                "Leave it out",
                _in_generator(source, node),
            )
        case ast.Call(function, arguments, keywords) if _is_drive(function):
            values = [source.value(value) for value in (*arguments, *(keyword.value for keyword in keywords))]
            if any(isinstance(value, float) and 0 < abs(value) < 1 for value in values):
                yield (
                    node,
                    "this drive is too faint or too short to notice",
                    "Give efforts in percent, and time in milliseconds",
                    False,
                )


def _is_drive(function: ast.AST) -> bool:
    return ast.unparse(function) == "bot.drive"


def _is_behaviour(source: Source, function: ast.AST) -> bool:
    own = source.meaning(function)
    is_own = isinstance(own, ast.FunctionDef) and not own.decorator_list and bool(yields(*own.body))
    return is_own or source.origin(function).startswith("tropism.behaviours.")


def _function_around(source: Source, node: ast.AST) -> Function | None:
    return next((outer for outer in source.around(node) if isinstance(outer, Function)), None)


def _in_generator(source: Source, node: ast.AST) -> bool:
    function = _function_around(source, node)
    return bool(function and yields(*function.body))


def _is_obeyed(source: Source, drive: ast.Expr) -> bool:
    """Whether a bare `yield` may come before the next drive, or else the behaviour is being closed."""
    function = _function_around(source, drive)
    if function is None or drive in getattr(source.parents[drive], "finalbody", ()):
        return True
    if _in_generator(source, drive):
        steps = yields(*function.body)
    else:
        steps = [node for node in source.parents if isinstance(node, ast.Yield)]
    siblings = list(ast.iter_child_nodes(source.parents[drive]))
    for following in siblings[siblings.index(drive) + 1 :][:1]:
        call = getattr(following, "value", None)
        call = call.value if isinstance(call, ast.Yield) else call
        if isinstance(call, ast.Call) and _is_drive(call.func) and call.lineno == (drive.end_lineno or 0) + 1:
            return False
    called = [getattr(step.value, "func", None) for step in steps if isinstance(step, ast.Yield)]
    return any(name is None or function.name in mentions([name]) for name in called)
