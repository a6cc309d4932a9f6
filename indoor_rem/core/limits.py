"""Bounds on input, far above real use. Past them it is refused or dropped."""

MIN_DBM = -120.0
MAX_DBM = 0.0
MAX_COORDINATE_M = 1e7  # leaves room for UTM coordinates
MAX_EXTENT_M = 2_000.0  # of one floor
MIN_PLAN_CELL_M, MAX_PLAN_CELL_M = 1e-4, 10.0
MAX_APS = 10_000  # in one scan, or columns of a wide table
MAX_READING_AGE_S = 120.0
MAX_FLOOR = 1_000
