"""The baseline for every comparison."""

from tropism.policies._base import Policy


class Uniform(Policy):
    """Plays any arm, each as likely, whatever it has earned."""
