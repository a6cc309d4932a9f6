"""Outputs appear whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Gives a scratch path for a file or folder, which becomes `path` if the block succeeds."""
    if (
        path.parent.as_posix() in ("/dev", "/dev/fd") or path.is_fifo()
    ):  # such as /dev/stdout, which must not be replaced
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        scratch = Path(folder, path.name)
        yield scratch
        scratch.replace(path)
