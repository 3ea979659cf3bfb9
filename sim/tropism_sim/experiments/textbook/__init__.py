"""The classic bandit experiments, played by the firmware's own policies."""
