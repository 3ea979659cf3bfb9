"""Talk to a Tropism robot, real or simulated, from a desktop."""

from tropism_host.link.client import Refused, RobotError
from tropism_host.link.robot import Robot, connect

__all__ = ["Refused", "Robot", "RobotError", "connect"]
