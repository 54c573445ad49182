"""Store saved logins in the user's own folder, so that none can end up in a repository or a report."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...core.errors import SetupError
from ...core.files import ignore_in_git, write_atomically
from ...core.text import digest

FORMAT = 1


def origin_of(url: str) -> str:
    """Return the scheme, host and port of an address."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"


def login_path(settings: Mapping[str, Any]) -> Path:
    """Return the file that holds the login for a target's site and account."""
    state = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".local" / "state"
    folder = Path(os.environ.get("LLMEVAL_LOGIN_DIR") or Path(state) / "pytest-llmeval" / "logins")
    origin = origin_of(settings["url"])
    host = re.sub(r"[^\w.-]", "_", origin.partition("//")[2])
    return folder / f"{host}-{digest([origin, settings.get('account')], 8)}.json"


@dataclass(slots=True)
class Login:
    """The cookies and storage that a site left in the browser when a person logged in."""

    cookies: list[Any] = field(default_factory=list)
    origins: list[Any] = field(default_factory=list)  # localStorage and IndexedDB, as Playwright gives them
    session: dict[str, dict[str, str]] = field(default_factory=dict)  # sessionStorage, by origin

    @classmethod
    def load(cls, path: Path) -> Login:
        """Read a saved login. Return an empty one if there is no file."""
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] == FORMAT:
                return cls(list(stored["cookies"]), list(stored["origins"]), dict(stored["session"]))
        except FileNotFoundError:
            return cls()
        except (ValueError, LookupError, TypeError):
            pass
        raise SetupError(f"the saved login {path} cannot be read. Delete that file, and log in again.")

    def save(self, path: Path) -> None:
        """Write the login to a file that only the user can read."""
        if not path.parent.exists():
            path.parent.mkdir(mode=0o700, parents=True)
            ignore_in_git(path.parent)
        stored = {"format": FORMAT, "cookies": self.cookies, "origins": self.origins, "session": self.session}
        write_atomically(path, json.dumps(stored).encode(), mode=0o600)

    def renew(self, cookies: list[Any]) -> bool:
        """Take the new values of the login's cookies, which a site may replace at each visit.

        Return True if any changed.
        """

        def key(cookie: Mapping[str, Any]) -> tuple[str, str, str]:
            return cookie["name"], cookie["domain"], cookie["path"]

        current = {key(cookie): cookie for cookie in cookies}
        before, self.cookies = self.cookies, [current.get(key(cookie), cookie) for cookie in self.cookies]
        return [cookie["value"] for cookie in before] != [cookie["value"] for cookie in self.cookies]

    def tokens(self) -> Iterator[str]:
        """Yield the values that look like credentials. Masking a theme's name would blank out words in replies."""
        stored = [item for origin in self.origins for item in origin.get("localStorage", ())]
        values = [item["value"] for item in (*self.cookies, *stored)]
        values += [value for items in self.session.values() for value in items.values()]
        return (value for value in values if re.fullmatch(r"(?=.*\d)(?!http)[!-~]{12,}", value))
