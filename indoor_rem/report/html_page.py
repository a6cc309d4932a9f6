"""report.html: one file that needs no network. Every name in it passes through the template's escaping."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from indoor_rem.core.text import percent

ASSETS = Path(__file__).with_name("page")
SCRIPTS = ("rasters.js", "scenes.js", "canvas.js", "report.js")  # each uses those before it


def render(template_name: str, **contents: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "area": _area, "share": percent, "base64": _base64}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    style, *scripts = ((ASSETS / name).read_text(encoding="utf-8") for name in ("report.css", *SCRIPTS))
    script = "\n".join(scripts)
    # The page's content policy lets this one script run, and nothing else.
    script_hash = _base64(hashlib.sha256(script.encode()).digest())
    template = environment.get_template(template_name)
    return template.render(style=style, script=script, script_hash=script_hash, **contents)


def _number(value: float, digits: int = 0) -> str:
    return f"{round(value, digits) + 0.0:,.{digits}f}".replace("-", "−")


def _area(square_metres: float) -> str:
    return f"{_number(square_metres, 1 if 0 < square_metres < 10 else 0)}\N{NO-BREAK SPACE}m²"


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
