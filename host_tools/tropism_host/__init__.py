"""Talk to a Tropism robot, real or simulated, from a desktop."""

from tropism_host.link.robot import Refused, Robot, RobotError, connect

__all__ = ["Refused", "Robot", "RobotError", "connect"]
