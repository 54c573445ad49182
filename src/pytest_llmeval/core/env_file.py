"""Load variables from the file that --llm-env-file names. No file is loaded automatically."""

from __future__ import annotations

import contextlib
import io
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from .errors import SetupError
from .places import shown_path

_ADDRESS_ENDINGS = ("_BASE_URL", "_API_BASE", "_ENDPOINT")


@contextlib.contextmanager
def variables_from(path: Path) -> Iterator[None]:
    """Set the file's variables for the length of the block. Variables that are already set are not overwritten."""
    written = {name: value for name, value in _read(path).items() if value}
    _require_keys_with_their_addresses(written, path)
    added = {name: value for name, value in written.items() if not os.environ.get(name)}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def env_file_hint(root: Path) -> str:
    """Return a sentence that suggests --llm-env-file, if there is a `.env` file nearby."""
    for path in (Path.cwd() / ".env", root / ".env"):
        if path.is_file():
            return f" If it is in {shown_path(path)}, pass --llm-env-file {shown_path(path)}."
    return ""


def _require_keys_with_their_addresses(written: Mapping[str, str], path: Path) -> None:
    """Refuse the file if the environment overrides only one of an API key and its base URL.

    The key would otherwise go to a server that it is not meant for.
    """
    for key in (name for name in written if name.endswith("_API_KEY")):
        names = [key.removesuffix("_API_KEY") + ending for ending in _ADDRESS_ENDINGS]
        in_file = {written[name].rstrip("/"): name for name in names if name in written}
        outside = {os.environ[name].rstrip("/"): name for name in names if os.environ.get(name)}
        if not in_file or os.environ.get(key) == written[key]:
            continue
        if os.environ.get(key):
            winner = key
            losers = [name for address, name in in_file.items() if address not in outside and not os.environ.get(name)]
        else:
            winner = next((name for address, name in outside.items() if address not in in_file), "")
            losers = [key]
        if winner and losers:
            raise SetupError(
                f"--llm-env-file {shown_path(path)}: {winner} is already set in the environment, but {losers[0]} "
                f"would come from the file. That could send a key to the wrong server. Unset {winner}, or set "
                f"{losers[0]} in the environment too."
            )


def _read(path: Path) -> dict[str, str | None]:
    """Return the file's variables.

    An error never quotes the file: any line of it may be a key.
    """
    import dotenv.parser

    place = f"--llm-env-file {shown_path(path)}"
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SetupError(f"{place} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise SetupError(f"{place} is not UTF-8. Save it as plain text in UTF-8.")
    # python-dotenv would skip such a line, and the key would seem to be missing.
    for binding in dotenv.parser.parse_stream(io.StringIO(text)):
        if binding.error or (binding.key and (binding.value is None or "=" in binding.key)):
            written, first_line = binding.original
            line = first_line + written.removesuffix(written.lstrip()).count("\n")
            raise SetupError(f"{place}, line {line}: write NAME=value, and close any quotes.")
    return dotenv.dotenv_values(stream=io.StringIO(text))
