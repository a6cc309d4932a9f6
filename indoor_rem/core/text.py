"""Names that strangers chose, made safe to show and to compare."""

import re
from functools import lru_cache

_MAC = re.compile(r"[0-9a-f]{2}([:-]?)(?:[0-9a-f]{2}\1){4}[0-9a-f]{2}|[0-9a-f]{4}(?:\.[0-9a-f]{4}){2}")


def printable(text: str) -> str:
    """Control and invisible characters as \\xNN, so they cannot act on a terminal. Safe to apply twice."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() else "".join(f"\\x{b:02x}" for b in char.encode(errors="surrogateescape"))
        for char in text
    )


def escape_ssid(raw: bytes) -> str:
    """An SSID's bytes as printable text, distinct for distinct SSIDs. Hidden ones give ""."""
    if not raw.strip(b"\0"):
        return ""
    return printable(raw.replace(b"\\", b"\\x5c").decode(errors="surrogateescape"))


def is_mac_address(text: str) -> bool:
    return _MAC.fullmatch(text.strip().lower()) is not None


@lru_cache(10_000)  # every reading of every message passes through it
def canonical_bssid(text: str) -> str:
    """aa:bb:cc:dd:ee:ff for any spelling of an address; any other label in lower case."""
    text = text.strip().lower()
    if not is_mac_address(text):
        return printable(text)
    return ":".join(re.findall("[0-9a-f]{2}", re.sub("[:.-]", "", text)))


def slug(text: str) -> str:
    """Only letters, digits and single underscores, for a topic or file name. Distinct texts may collide."""
    return re.sub("[^a-z0-9]+", "_", text.lower().replace(":", "")).strip("_")[:60].strip("_") or "unnamed"


def percent(share: float) -> str:
    """Never rounded up to all of it, nor down to none."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"
