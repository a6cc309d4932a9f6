"""Messages to and from the bytes in a bag."""

import struct
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from indoor_rem.core import RemError
from indoor_rem.poses.transforms import Transform

DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
GRID = "nav_msgs/msg/OccupancyGrid"
TF = "tf2_msgs/msg/TFMessage"
TEXT = "std_msgs/msg/String"

LITTLE_ENDIAN = b"\0\1\0\0"  # a message's first bytes
# By the second byte of a message, which gives its byte order: a length, a stamp with a length, and a pose.
LAYOUTS = [[struct.Struct(order + fields) for fields in ("I", "iII", "7d")] for order in "><"]


@cache
def typestore() -> Typestore:
    """The types that we use are the same in every ROS 2 release."""
    return get_typestore(Stores.ROS2_JAZZY)


def make(type_name: str, /, **fields: Any) -> Any:
    return typestore().types[type_name.replace("/", "/msg/")](**fields)


def encode(message: Any) -> bytes:
    return bytes(typestore().serialize_cdr(message, message.__msgtype__))


def pack(type_name: str, /, **fields: Any) -> Any:
    """A `Make` that gives a DiagnosticArray as its bytes, several times quicker than `encode`."""
    if type_name == "diagnostic_msgs/KeyValue":  # nearly every call
        return _pair(fields["key"], fields["value"])
    return PACKERS[type_name](**fields)


def _padded(part: bytes) -> bytes:
    """Every length is aligned to four bytes."""
    return part + bytes(-len(part) % 4)


def _text(text: str) -> bytes:
    raw = text.encode()
    return _count(len(raw) + 1) + raw + b"\0"


@lru_cache(10_000)
def _pair(key: str, value: str) -> tuple[bytes, bytes]:
    """As it is, and padded."""
    packed = _padded(_text(key)) + _text(value)
    return packed, _padded(packed)


@lru_cache(10_000)
def _names(*texts: str) -> bytes:
    return b"".join(_padded(_text(text)) for text in texts)


def _status(level: int, name: str, message: str, hardware_id: str, values: list) -> tuple[int, bytes]:
    pairs = [padded for _, padded in values[:-1]] + [last for last, _ in values[-1:]]
    return level, b"".join([_names(name, message, hardware_id), _count(len(values)), *pairs])


def _array(header: bytes, status: list[tuple[int, bytes]]) -> bytes:
    packed = bytearray(LITTLE_ENDIAN + header + _count(len(status)))
    for level, rest in status:
        packed.append(level)
        packed += bytes(-len(packed) % 4) + rest
    return bytes(packed)


_count = struct.Struct("<I").pack
PACKERS: dict[str, Callable[..., Any]] = {
    "builtin_interfaces/Time": lambda sec, nanosec: struct.pack("<iI", sec, nanosec),
    "std_msgs/Header": lambda stamp, frame_id: stamp + _names(frame_id),
    "diagnostic_msgs/DiagnosticStatus": _status,
    "diagnostic_msgs/DiagnosticArray": _array,
}


def decode(data: bytes, type_name: str) -> Any:
    try:
        return typestore().deserialize_cdr(data, type_name)
    except (SerdeError, struct.error, ValueError, IndexError, AssertionError):
        raise RemError(f"a message is no {type_name}") from None


def decode_transforms(data: bytes, static: bool = False) -> list[Transform]:
    """A TFMessage. An hour has half a million, and their general decoding would take most of our time."""
    try:
        length, stamped, pose = LAYOUTS[data[1]]
        transforms, at = [], 8
        for _ in range(length.unpack_from(data, 4)[0]):
            sec, nanosec, size = stamped.unpack_from(data, at)
            parent = _frame(data[at + 12 : at + 12 + size])
            at += 12 + size + -size % 4
            (size,) = length.unpack_from(data, at)
            child = _frame(data[at + 4 : at + 4 + size])
            at += 4 + size
            at += (4 - at) % 8  # alignment counts from the end of the four-byte header
            values = pose.unpack_from(data, at)
            at += pose.size
            stamp = None if static else sec + nanosec / 1e9
            transforms.append(Transform(stamp, parent, child, values[:3], values[3:]))
    except (struct.error, IndexError):
        raise RemError(f"a message is no {TF}") from None
    return transforms


@cache
def _frame(name: bytes) -> str:
    return name[:-1].decode(errors="replace").lstrip("/")
