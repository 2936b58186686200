"""Image files to upright, opaque 8-bit pictures."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import ExifTags, Image, ImageOps

from multilat.data import limits
from multilat.errors import MultilatError

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM")  # EPS would start Ghostscript
_BACKGROUND = (128, 128, 128)  # shows both black and white drawings on a clear ground
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations


def read_picture(path: str, least_side: int) -> Image.Image:
    """In RGB. A large JPEG is decoded at a fraction of its size, but not below `least_side`."""
    with _opened(path) as image:
        image.draft(None, (least_side, least_side))
        picture = _eight_bit(ImageOps.exif_transpose(image))
        if not picture.has_transparency_data:
            return picture.convert("RGB")
        ground = Image.new("RGBA", picture.size, _BACKGROUND)
        return Image.alpha_composite(ground, picture.convert("RGBA")).convert("RGB")


def shape_of(path: str) -> tuple[int, int, int]:
    """The upright height and width, and 1 for grey or 3 for colour."""
    with _opened(path) as image:
        is_sideways = image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
        height, width = image.size if is_sideways else image.size[::-1]
        is_grey = image.mode != "P" and Image.getmodebase(image.mode) == "L"
        return height, width, 1 if is_grey else 3


def content_hash(path: str) -> bytes:
    _check_exists(path)
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise MultilatError(f"Cannot read the image {path}: {error.strerror}.") from error


def _check_exists(path: str) -> None:
    if not os.path.isfile(path):
        raise MultilatError(f"There is no image file {path!r}. Correct the path, or drop the row.")


@contextmanager
def _opened(path: str) -> Iterator[Image.Image]:
    _check_exists(path)
    try:
        with Image.open(path, formats=FORMATS) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise ValueError(f"it is over the limit of {limits.IMAGE_PIXELS:,} pixels")
            yield image
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise MultilatError(
            f"{path} is not a readable image ({error}). Replace or remove it."
        ) from error


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deeper greys, which turns most of them white."""
    if image.mode != "F" and not image.mode.startswith("I"):
        return image
    values = np.nan_to_num(np.asarray(image, dtype=np.float64))
    # Floats have no agreed white, and a 16-bit file often holds only 10 or 12 bits.
    low, high = min(values.min(), 0), values.max()
    return Image.fromarray(np.rint((values - low) * (255 / ((high - low) or 1))).astype(np.uint8))
