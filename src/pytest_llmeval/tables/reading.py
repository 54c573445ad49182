"""Read a file as sheets, or say in one line why it cannot be read."""

from __future__ import annotations

from pathlib import Path

from ..core.errors import SetupError
from ..core.places import Place
from .csv_file import HeaderScore, read_csv
from .grid import MAX_FILE_BYTES, Table

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_ZIP = b"PK\x03\x04"


def read_table(path: Path, encoding: str | None = None) -> Table:
    """Read a CSV or a workbook whose header is its first row."""
    return parse_table(path, file_bytes(path), encoding)


def file_bytes(path: Path) -> bytes:
    """Return a file's bytes, within the size limit."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SetupError(
                f"{Place(path)}: the file is larger than {MAX_FILE_BYTES // 10**6} MB. Split it into several files."
            )
        return path.read_bytes()
    except OSError as error:
        raise SetupError(f"{Place(path)}: the file cannot be read: {error.strerror}.") from None


def parse_table(path: Path, data: bytes, encoding: str | None = None, score: HeaderScore | None = None) -> Table:
    """Parse a file's bytes as sheets, naming the file in errors and warnings."""
    try:
        table = _parse(path.suffix.lower(), data, encoding, score)
    except SetupError as error:
        raise SetupError(f"{Place(path)}: {error}") from None
    table.warnings = [f"{Place(path)}: {warning}" for warning in table.warnings]
    return table


def _parse(suffix: str, data: bytes, encoding: str | None, score: HeaderScore | None) -> Table:
    """Parse the bytes as a CSV or a workbook, according to the suffix."""
    if suffix in (".xls", ".ods"):
        raise SetupError(f"{suffix} files cannot be read. Save the file as .xlsx or .csv.")
    if suffix not in (".xlsx", ".xlsm"):
        if data.startswith((_ZIP, _OLD_OFFICE)):
            raise SetupError(
                f"the file is an Excel workbook, but its name ends in {suffix}. Save it as .xlsx or as CSV."
            )
        return read_csv(data, encoding, score)
    if data.startswith(_OLD_OFFICE):
        raise SetupError(
            "the file is encrypted, or it is an old .xls file that was renamed. Save it as .xlsx with no password."
        )
    from .xlsx.reading import read_workbook

    return read_workbook(data)
