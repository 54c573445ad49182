"""Image files, made fit to send."""

from __future__ import annotations

import io
from pathlib import Path

from .errors import SetupError
from .messages import Image
from .places import shown_path


def load_image(path: Path, max_size: int | None = None) -> Image:
    """Upright, no larger than `max_size` pixels a side, and without metadata: phone photos carry GPS."""
    import PIL.Image
    import PIL.ImageOps

    try:
        with PIL.Image.open(path) as original:
            is_photo = original.format in ("JPEG", "MPO")
            picture = PIL.ImageOps.exif_transpose(original)
            if max_size:
                picture.thumbnail((max_size, max_size))
            if picture.mode.startswith("I"):  # 16-bit grey, which a plain conversion would clip to white
                picture = picture.convert("I").point(lambda value: value / 256)
            picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    except FileNotFoundError:
        raise SetupError(f"the image {shown_path(path)} does not exist.") from None
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise SetupError(
            f"the image {shown_path(path)} cannot be read ({error}). Save it again as PNG or JPEG."
        ) from None
    picture.info.clear()
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG" if is_photo else "PNG", quality=90)
    return Image(buffer.getvalue(), "image/jpeg" if is_photo else "image/png")
