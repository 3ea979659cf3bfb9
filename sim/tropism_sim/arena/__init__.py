"""The simulated world, and the body of the robot in it."""
