"""Spoils the guard, the arbiter and the learner in one small way at a time, and lists what no test notices.

python tests/mutate.py        # needs fork, so not on Windows
"""

import ast
import copy
import importlib
import os
import signal
import sys
import tempfile
from pathlib import Path

MODULES = ("tropism.guard", "tropism.arbiter", "tropism.learner", "tropism.chooser")
TESTS = [f"test_{part}" for part in ("guard", "arbiter", "learner", "runtime", "link", "memory", "stops")]
SWAPS = {
    **{ast.Lt: [ast.LtE, ast.GtE], ast.LtE: [ast.Lt, ast.Gt], ast.Gt: [ast.GtE, ast.LtE]},
    **{ast.GtE: [ast.Gt, ast.Lt], ast.Eq: [ast.NotEq], ast.NotEq: [ast.Eq], ast.Is: [ast.IsNot]},
    **{ast.IsNot: [ast.Is], ast.In: [ast.NotIn], ast.And: [ast.Or], ast.Or: [ast.And]},
    **{ast.Add: [ast.Sub], ast.Sub: [ast.Add], ast.Mult: [ast.Add], ast.FloorDiv: [ast.Mult]},
}


def changed(node, **fields):
    node = copy.deepcopy(node)
    vars(node).update(fields)
    return node


def variants(node):
    match node:
        case ast.Compare(ops=ops):
            for index, op in enumerate(ops):
                for other in SWAPS[type(op)]:
                    yield changed(node, ops=[*ops[:index], other(), *ops[index + 1 :]])
        case ast.BoolOp() | ast.BinOp() | ast.AugAssign():
            yield from (changed(node, op=other()) for other in SWAPS.get(type(node.op), ()))
        case ast.UnaryOp():
            yield node.operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield ast.Constant(value + 1)
    if isinstance(node, ast.BoolOp):
        for index in range(len(node.values)):
            rest = node.values[:index] + node.values[index + 1 :]
            yield rest[0] if len(rest) == 1 else changed(node, values=rest)
    is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    if is_call or isinstance(node, ast.Assign | ast.AugAssign | ast.Raise):
        yield ast.Pass()


def mutants(source):
    """Each mutant's description and code."""
    tree = ast.parse(source)
    runs = [statement for statement in tree.body if "TYPE_CHECKING" not in ast.unparse(statement)]
    for node in (node for statement in runs for node in ast.walk(statement)):
        for variant in variants(node):
            mutant = ast.fix_missing_locations(copy.deepcopy(tree, {id(node): variant}))
            yield f"{node.lineno}: {ast.unparse(node)}  ->  {ast.unparse(variant)}", ast.unparse(mutant)


def passes(module, code):
    """Whether the tests pass with `code` as the module, in a process of their own."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    status = 1
    try:
        signal.setitimer(signal.ITIMER_PROF, 20)
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            sys.unraisablehook = lambda _: None
            sys.modules[module.__name__] = spoilt = type(module)(module.__name__)
            exec(code, vars(spoilt))
            for tests in map(importlib.import_module, TESTS):
                for name in dir(tests):
                    if name.startswith("test_"):
                        getattr(tests, name)()
        status = 0
    finally:
        os._exit(status)


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).absolute().with_name("firmware")))
    for module in map(importlib.import_module, MODULES):
        source = Path(module.__file__).read_text(encoding="utf-8")
        assert passes(module, source), "the tests fail without any mutation"
        outcomes = [(description, passes(module, code)) for description, code in mutants(source)]
        survivors = [description for description, survived in outcomes if survived]
        print(
            f"{module.__name__}: {len(survivors)} of {len(outcomes)} survive",
            *survivors,
            sep="\n  ",
            flush=True,
        )
