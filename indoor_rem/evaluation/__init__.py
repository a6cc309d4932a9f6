"""Hold-outs, metrics, and the papers' experiments and rivals."""
