"""Load image files and prepare them for sending."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import SetupError
from .model.messages import Image
from .places import shown_path

if TYPE_CHECKING:
    import PIL.Image


def load_image(path: Path, max_size: int | None = None) -> Image:
    """Load an image, rotate it upright, shrink it to `max_size` pixels a side, and remove metadata such as GPS."""
    import PIL.ImageOps

    with _opened(path) as original:
        is_photo = original.format in ("JPEG", "MPO")
        if max_size:  # a JPEG can be decoded at a fraction of its size, which is several times faster
            original.draft(None, (max_size, max_size))
        picture = PIL.ImageOps.exif_transpose(original)
        if picture.mode.startswith("I"):  # 16-bit grey, which a plain conversion would clip to white
            picture = picture.convert("I").point(lambda value: value / 256)
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
        if max_size:
            picture.thumbnail((max_size, max_size))
    picture.info.clear()
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG" if is_photo else "PNG", quality=90)
    return Image(buffer.getvalue(), "image/jpeg" if is_photo else "image/png")


def check_image(path: Path, *, decode: bool = True) -> None:
    """Raise the SetupError that loading the image would.

    Without `decode` it is quicker, and misses a truncated JPEG.
    """
    with _opened(path) as picture:
        if decode:
            picture.draft(None, (1, 1))
            picture.load()
        else:
            picture.verify()


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[PIL.Image.Image]:
    """Open an image, and turn any failure to read it into a SetupError."""
    import PIL.Image

    try:
        with PIL.Image.open(path) as picture:
            yield picture
    except FileNotFoundError:
        raise SetupError(f"the image {shown_path(path)} does not exist.") from None
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        why = "it is damaged, or in an unknown format" if isinstance(error, PIL.UnidentifiedImageError) else error
        raise SetupError(
            f"the image {shown_path(path)} cannot be read ({why}). Save it again as PNG or JPEG."
        ) from None
