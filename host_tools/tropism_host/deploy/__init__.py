"""Building a robot's files, and working on a board through mpremote."""
