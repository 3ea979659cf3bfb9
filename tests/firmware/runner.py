"""Runs one module's tests on MicroPython, which has no pytest."""

import gc
import sys

import micropython


def unlock_heap():
    """A test may fail with the heap locked. Locking once more keeps the count from going negative."""
    micropython.heap_lock()
    while micropython.heap_unlock():
        pass


def run(module_name):
    module = __import__(module_name)
    names = sorted(name for name in dir(module) if name.startswith("test_"))
    passed = 0
    for name in names:
        gc.collect()
        try:
            getattr(module, name)()
            passed += 1
        except BaseException as error:
            unlock_heap()
            print("FAILED", name)
            sys.print_exception(error)
    print("passed", passed, "of", len(names))
