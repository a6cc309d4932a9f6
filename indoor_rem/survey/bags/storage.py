"""The messages in a bag's files, still serialized.

A robot's bag often ends with its battery: no metadata.yaml, no index, and half a record. rosbags
refuses those, so the files are read here from front to back, for as far as they go.
"""

import io
import logging
import re
import sqlite3
import struct
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, NamedTuple

import lz4.frame
import zstandard

from indoor_rem.core import RemError
from indoor_rem.core.text import printable
from indoor_rem.survey.bags.settings import SUFFIXES

log = logging.getLogger(__name__)

MCAP_MAGIC, ZSTD_MAGIC = b"\x89MCAP0\r\n", b"\x28\xb5\x2f\xfd"
SCHEMA, CHANNEL, MESSAGE, CHUNK, DATA_END = 0x03, 0x04, 0x05, 0x06, 0x0F  # MCAP's record types
RECORD_HEAD, MESSAGE_HEAD, CHUNK_HEAD = struct.Struct("<BQ"), struct.Struct("<HIQQ"), struct.Struct("<QQQII")
MAX_RECORD_BYTES = 2**30
DAMAGE = (
    struct.error,
    EOFError,
    RuntimeError,
    UnicodeDecodeError,
    sqlite3.DatabaseError,
)  # lz4 raises the third


class Topic(NamedTuple):
    name: str  # with its leading slash
    type: str  # such as nav_msgs/msg/Odometry


Message = tuple[Topic, int, bytes]  # with the recorder's clock, in nanoseconds


class Storage:
    def __init__(self, path: Path, wanted: Callable[[Topic], bool]) -> None:
        self.path = path
        self.topics: set[Topic] = set()  # all that have been met, wanted or not
        self._wanted = wanted
        self._schemas: dict[int, str] = {}
        self._channels: dict[int, Topic] = {}  # the wanted ones, in the file being read

    def __iter__(self) -> Iterator[Message]:
        """The wanted messages, in the order they were written."""
        for file in _files(self.path):
            try:
                for topic, time, data in self._read(file):
                    yield topic, time, _unzstd(data) if data.startswith(ZSTD_MAGIC) else data
            except DAMAGE as error:
                log.warning("%s is cut short or damaged (%s); what comes before that is used", file, error)

    def _read(self, file: Path) -> Iterator[Message]:
        self._channels = {}
        if file.suffix == ".zstd":
            with tempfile.TemporaryDirectory() as folder:
                unpacked = Path(folder, file.stem)
                with file.open("rb") as source, unpacked.open("wb") as sink, suppress(zstandard.ZstdError):
                    zstandard.ZstdDecompressor().copy_stream(source, sink)
                yield from self._read(unpacked)
        elif file.suffix == ".db3":
            yield from self._sqlite(file)
        else:
            with file.open("rb") as stream:
                if stream.read(len(MCAP_MAGIC)) != MCAP_MAGIC:
                    raise EOFError("it does not begin as MCAP does")
                yield from self._mcap(stream)

    def _meet(self, channel: int, name: str, type_name: str) -> None:
        topic = Topic("/" + printable(name).lstrip("/"), printable(type_name))
        self.topics.add(topic)
        if self._wanted(topic):
            self._channels[channel] = topic

    def _sqlite(self, file: Path) -> Iterator[Message]:
        # A recorder that was killed leaves its last messages in the write-ahead log.
        mode = "mode=ro" if Path(f"{file}-wal").exists() else "immutable=1"
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?{mode}", uri=True)) as database:
            database.execute("PRAGMA writable_schema = ON")  # or a file shorter than it claims is refused
            for channel, name, kind in database.execute("SELECT id, name, type FROM topics").fetchall():
                self._meet(channel, str(name), str(kind))
            wanted = ", ".join("?" * len(self._channels))
            query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({wanted}) ORDER BY id"
            for channel, time, data in database.execute(query, list(self._channels)):
                if channel not in self._channels or not (isinstance(time, int) and isinstance(data, bytes)):
                    raise EOFError("a row is no message")
                yield self._channels[channel], time, data

    def _mcap(self, stream: IO[bytes], end: int | None = None) -> Iterator[Message]:
        """The records of a file, or of a chunk that is `end` bytes long."""
        while end is None or stream.tell() < end:
            kind, size = RECORD_HEAD.unpack(_exactly(stream, RECORD_HEAD.size))
            if kind == MESSAGE:
                channel, _, time, _ = MESSAGE_HEAD.unpack(stream.read(MESSAGE_HEAD.size))
                if topic := self._channels.get(channel):
                    yield topic, time, _exactly(stream, size - MESSAGE_HEAD.size)
                else:
                    _skip(stream, size - MESSAGE_HEAD.size)
            elif kind == CHUNK:
                yield from self._chunk(stream)
            elif kind == SCHEMA:
                body = _exactly(stream, size)
                self._schemas[struct.unpack_from("<H", body)[0]] = _string(body, 2)
            elif kind == CHANNEL:
                body = _exactly(stream, size)
                channel, schema = struct.unpack_from("<HH", body)
                self._meet(channel, _string(body, 4), self._schemas.get(schema, "unknown"))
            elif kind == DATA_END:
                return
            elif kind == 0:
                raise EOFError("it ends in zeros")
            else:
                _skip(stream, size)

    def _chunk(self, stream: IO[bytes]) -> Iterator[Message]:
        _, _, size, checksum, name_length = CHUNK_HEAD.unpack(_exactly(stream, CHUNK_HEAD.size))
        compression = _exactly(stream, name_length).decode(errors="replace")
        (stored,) = struct.unpack("<Q", _exactly(stream, 8))
        if not compression and not checksum:
            return  # its records follow like any others, so camera images need not even be read
        if compression not in UNPACK or max(size, stored) > MAX_RECORD_BYTES:
            raise EOFError("a chunk's header makes no sense")
        try:
            records = UNPACK[compression](stream.read(stored), size)
            if checksum and len(records) == size and zlib.crc32(records) != checksum:
                raise EOFError("its checksum is wrong")
            yield from self._mcap(io.BytesIO(records), size)
        except DAMAGE as error:  # the next chunk may be whole
            log.warning("%s has a damaged chunk (%s), whose rest is left out", self.path, error)


def _files(path: Path) -> list[Path]:
    if path.suffix == ".bag" and path.is_file():
        raise RemError(f"{path} is a ROS 1 bag; convert it first, with rosbags-convert")
    if path.name == "metadata.yaml":
        path = path.parent
    if not path.is_dir():
        path.stat()  # says so if it is missing
        return [path]
    # Where a file is there both ways, the power failed while it was being compressed.
    files = [f for f in path.iterdir() if f.name.endswith(SUFFIXES) and not f.name.startswith("._")]
    files = [f for f in files if not (f.suffix == ".zstd" and f.with_suffix("").exists())]
    if not files:
        raise RemError(f"{path} is a folder, but no bag: it has no .mcap or .db3 file")
    numbered = {file: re.fullmatch(r"(.*?)(?:_(\d+))?\.(?:mcap|db3)(?:\.zstd)?", file.name) for file in files}
    parts = {file: (match[1], int(match[2] or 0)) for file, match in numbered.items() if match}
    if len({name for name, _ in parts.values()}) > 1:
        raise RemError(f"{path} holds the files of several bags; name each one")
    if max(number for _, number in parts.values()) >= len(files) > 1:
        log.warning("%s lacks some of its numbered files, so the survey has gaps", path)
    return sorted(parts, key=parts.__getitem__)


def _exactly(stream: IO[bytes], size: int) -> bytes:
    if not 0 <= size <= MAX_RECORD_BYTES or len(data := stream.read(size)) < size:
        raise EOFError("a record is incomplete")
    return data


def _skip(stream: IO[bytes], size: int) -> None:
    if not 0 <= size <= MAX_RECORD_BYTES:
        raise EOFError("a record's length makes no sense")
    stream.seek(size, io.SEEK_CUR)


def _string(body: bytes, start: int) -> str:
    (length,) = struct.unpack_from("<I", body, start)
    return body[start + 4 : start + 4 + length].decode(errors="replace")


def _unzstd(data: bytes, size: int = MAX_RECORD_BYTES) -> bytes:
    """As much as can be read, up to `size`."""
    reader, unpacked = zstandard.ZstdDecompressor().stream_reader(data), io.BytesIO()
    with suppress(zstandard.ZstdError):
        while unpacked.tell() < size and unpacked.write(reader.read(2**14)):
            pass
    return unpacked.getvalue()


UNPACK: dict[str, Callable[[bytes, int], bytes]] = {
    "": lambda data, _: data,
    "zstd": _unzstd,
    "lz4": lambda data, size: lz4.frame.LZ4FrameDecompressor().decompress(data, size),
}
