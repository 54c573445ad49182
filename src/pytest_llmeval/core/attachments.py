"""Load the files that are sent unchanged with a prompt."""

from __future__ import annotations

import mimetypes
from pathlib import Path

from .errors import SetupError
from .model.messages import Attachment
from .places import shown_path

_LARGEST = 50_000_000  # bytes


def load_attachment(path: Path) -> Attachment:
    """Read a file, or raise SetupError if it cannot be sent."""
    check_attachment(path)
    media_type, compression = mimetypes.guess_type(path.name, strict=False)
    known = None if compression else media_type
    return Attachment(path.absolute(), path.read_bytes(), known or "application/octet-stream")


def check_attachment(path: Path) -> None:
    """Raise SetupError unless the path is a readable file within the size limit."""
    try:
        if not path.is_file():
            raise SetupError(
                f"the attachment {shown_path(path)} {'is not a file' if path.exists() else 'does not exist'}."
            )
        if path.stat().st_size > _LARGEST:
            raise SetupError(
                f"the attachment {shown_path(path)} is larger than {_LARGEST // 10**6} MB. Use a smaller one."
            )
        path.open("rb").close()
    except OSError as error:
        raise SetupError(f"the attachment {shown_path(path)} cannot be read: {error.strerror}.") from None
