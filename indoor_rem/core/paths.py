"""Paths as users type them."""

import os
from pathlib import Path


def users_path(text: str) -> Path:
    """With ~ expanded. Unlike Path.expanduser, it leaves the name of an unknown user as it is."""
    return Path(os.path.expanduser(text))  # noqa: PTH111
