"""A conversation with a robot: its bytes as events, and commands that are sure to arrive."""
