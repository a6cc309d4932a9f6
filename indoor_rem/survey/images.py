"""Images in users' files: a floor plan's, and a drawing to put behind the maps."""

import math
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from indoor_rem.core import Grid, RemError
from indoor_rem.core.drawing import Anchor, place

MAX_PIXELS = 64_000_000
DRAWING_PIXELS = 4_000_000  # a larger drawing is scaled down to about this


def read_greys(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's grey and its opacity, from 0 to 255, as a viewer shows the image."""
    too_large = f"{path} is past the limit of {MAX_PIXELS:,} pixels"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path)
        with image:
            if image.width * image.height > MAX_PIXELS:
                raise RemError(too_large)
            upright = ImageOps.exif_transpose(image)
            if image.mode.startswith("I"):  # 16 bits, which Pillow's own conversion would clip
                return (np.asarray(upright) >> 8).astype(np.uint8), np.array(255, np.uint8)
            pixels = np.asarray(upright.convert("RGBA"))
    except Image.DecompressionBombError:
        raise RemError(too_large) from None
    except (OSError, ValueError, SyntaxError) as error:
        raise RemError(f"cannot read the image {path}: {getattr(error, 'strerror', None) or error}") from None
    return (pixels[..., :3].sum(axis=2, dtype=np.uint16) // 3).astype(np.uint8), pixels[..., 3]


def read_drawing(path: Path, anchors: tuple[Anchor, Anchor]) -> Grid:
    """How much ink each pixel has, from 0 to 255."""
    if path.suffix.lower() in (".pdf", ".svg", ".dwg", ".dxf"):
        raise RemError(f"{path} is a {path.suffix[1:].upper()} drawing; export it as PNG or JPEG")
    greys, opacity = read_greys(path)
    ink = ((255 - greys).astype(np.uint16) * opacity // 255).astype(np.uint8)
    if np.median(ink) > 127:  # light lines on a dark ground, as CAD programs draw
        ink = 255 - ink
    factor = math.ceil(math.sqrt(ink.size / DRAWING_PIXELS))
    try:
        return place(np.asarray(Image.fromarray(ink).reduce(factor)), (ink.shape[1], ink.shape[0]), anchors)
    except RemError as error:
        raise RemError(f"background {path}: {error}") from None
