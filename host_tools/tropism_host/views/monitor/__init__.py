"""`tropism monitor`: a live view of a robot, in a terminal or as lines."""
