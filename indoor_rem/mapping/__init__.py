"""The incremental forest and the layers drawn from it."""
