"""Radio propagation through walls, and a driving robot."""
