"""Errors whose message is meant for the user: it names the cause and the cure."""

import io
import sys


class TropismError(Exception):
    pass


class ProgramError(TropismError):
    """A mistake in a robot's program."""


class SensorError(TropismError):
    """The program read a sensor that has stopped answering."""


class Refusal(TropismError):
    """A command that the robot will not carry out. Its arguments are a code, a reason and any more."""


def traceback_text(error: BaseException) -> str:
    if sys.implementation.name != "micropython":
        return "".join(__import__("traceback").format_exception(error))
    text = io.StringIO()
    sys.print_exception(error, text)
    return str(text.getvalue())
