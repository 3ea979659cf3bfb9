"""Errors whose message is meant for the user: it names the cause and the cure."""


class TropismError(Exception):
    pass


class ProgramError(TropismError):
    """A mistake in a robot's program."""


class SensorError(TropismError):
    """The program read a sensor that has stopped answering."""
