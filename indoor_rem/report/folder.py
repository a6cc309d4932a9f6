"""An output folder gets all of its files or none, and keeps none of ours that is out of date."""

import hashlib
import json
import logging
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from indoor_rem.core import RemError
from indoor_rem.core.text import printable

log = logging.getLogger(__name__)

# The names that each kind of output gives the files which it writes only sometimes.
OUR_NAMES = {
    "report": r"(keepout|floor-?\d+_|ap_\w+_floor|advice)(?!.*\.difference\.).*\.(yaml|pgm|png|csv|npz)",
    "comparison": r"floor-?\d+_.*\.difference\.(png|npz)",
    "evaluation": r"(etr|abc|bayes|error|mean_error|map_rmse|track)\w*\.(csv|png|svg|pdf)",
}
LISTED = 10


@contextmanager
def staged(folder: Path, inputs: Iterable[Path], kind: str) -> Iterator[Path]:
    """A place to write the files, so that a failure halfway leaves no new page beside older maps."""
    folder.mkdir(parents=True, exist_ok=True)
    kept = {path.resolve() for path in inputs}
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as name:
        yield Path(name)
        written = {file.name: _checksum(file) for file in sorted(Path(name).iterdir())}
        if clashes := kept & {(folder / file).resolve() for file in written}:
            raise RemError(
                f"{min(clashes)} is an input, and the {kind} would overwrite it; choose another folder"
            )

        manifest = folder / f".indoor-rem-{kind}.json"
        earlier = _read_manifest(manifest)
        for file in written:
            Path(name, file).replace(folder / file)
        others = (
            path for path in folder.iterdir() if path.name not in written and path.resolve() not in kept
        )
        _clear_stale([path for path in others if path.is_file()], earlier, kind)
        manifest.write_text(json.dumps(written, indent=0))


def _clear_stale(files: list[Path], earlier: dict[str, str], kind: str) -> None:
    """Remove only what we wrote and no one has changed since, and name any other that looks like ours."""
    doubtful = []
    for path in sorted(files):
        if path.name in earlier and not path.is_symlink() and _checksum(path) == earlier[path.name]:
            path.unlink()
        elif path.name in earlier or re.fullmatch(OUR_NAMES[kind], path.name):
            doubtful.append(path.name)
    if doubtful:
        doubtful.sort(key=lambda name: not name.startswith("keepout"))  # Nav2 may still be reading that
        names = ", ".join(doubtful[:LISTED]) + f" and {len(doubtful) - LISTED} more" * (
            len(doubtful) > LISTED
        )
        log.warning(
            printable(
                f"{files[0].parent} has files that are not of this {kind}, and may be out of date: {names}. "
                "They were changed or come from elsewhere, so they stay"
            )
        )


def _read_manifest(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_text()))
    except (OSError, ValueError, TypeError):
        return {}


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
