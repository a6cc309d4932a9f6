"""Opens users' text files, and names a file that is something else."""

import re
from pathlib import Path
from typing import TextIO

from indoor_rem.core import RemError

MAX_TABLE_BYTES = 1_000_000_000
HEAD_BYTES = 65_536
AS_A_TABLE = "write it as a CSV table with a row for each reading: t, x, y, bssid, rssi_dbm"
OTHER_FORMATS = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a spreadsheet or an archive; save its table as CSV UTF-8",
    rb"\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed; unpack it first",
    rb"\x89PNG|\xff\xd8\xff|P[256]\s": "an image; see --background and --floor-plan",
    rb"%PDF": "a PDF",
    rb"\x89MCAP": "an MCAP bag; end its name in .mcap",
    rb"#ROSBAG": "a ROS 1 bag; convert it first, with rosbags-convert",
    rb"SQLite format": "an SQLite database, but no survey file; if it is a bag, end its name in .db3",
    rb"PAR1": f"a Parquet file; {AS_A_TABLE}",
    rb"\xd4\xc3\xb2\xa1|\x4d\x3c\xb2\xa1|\n\r\r\n": f"a packet capture, which has no positions; {AS_A_TABLE}",
    rb"(\xef\xbb\xbf)?\s*(\[\s*)*\{\s*\"|\s*\[\s*\[": f"JSON; {AS_A_TABLE}",
    rb"(\xef\xbb\xbf)?\s*<(\?xml|!(?i:doctype)|html)": f"XML or a web page; {AS_A_TABLE}",
    rb"image: ": "a floor plan; give it with --floor-plan",
    rb"(?s:.*?)\0": "not UTF-8 text; from a spreadsheet, save it as CSV UTF-8",
}


def open_text(path: Path) -> TextIO:
    if (size := path.stat().st_size) > MAX_TABLE_BYTES:
        raise RemError(f"{path} has {size / 1e9:.1f} GB; the limit for text is {MAX_TABLE_BYTES / 1e9:g} GB")
    # Stray bytes show as \xNN, just as they do in an SSID from the radio.
    stream = path.open(encoding="utf-8-sig", errors="backslashreplace")
    head = stream.buffer.peek(HEAD_BYTES)  # type: ignore[attr-defined]
    for start, what in OTHER_FORMATS.items():
        if re.match(start, head):
            stream.close()
            raise RemError(f"{path} is {what}")
    return stream
