"""A run's events: recorded, summed up, replayed and explained."""
