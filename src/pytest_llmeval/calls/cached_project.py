"""Record the project's state with each cached reply, so that a later run can name the files that have changed."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path

from ..core.files import write_atomically
from ..core.project_files import ProjectFiles, Snapshot, files_in_words, snapshot_path


class CachedProject:
    """The snapshots of the project in a cache's folder. A target's `version` alone decides what is reused."""

    def __init__(self, project: ProjectFiles, folder: Path, notify: Callable[[str], None]) -> None:
        self._project, self._folder, self._notify = project, folder, notify
        self.store = functools.cache(self._store)
        self.warn_if_changed = functools.cache(self._warn_if_changed)

    def _store(self) -> str:
        """Save the project's present state, and return the digest that names it."""
        path = self._folder / snapshot_path(self._project.digest)
        if not path.exists():
            write_atomically(path, self._project.snapshot.to_json())
        return self._project.digest

    def _warn_if_changed(self, target: str, digest: str) -> None:
        """Warn if a reply was stored when the project was different. Entries from older versions lack that state."""
        if not digest.isalnum() or digest == self._project.digest:
            return
        try:
            old = Snapshot.from_json((self._folder / snapshot_path(digest)).read_bytes())
        except OSError:
            old = None
        if changed := self._project.changed_since(old) if old else ["the project's files"]:
            self._notify(
                f"Cached replies of {target} were stored before a change to {files_in_words(changed)}. They are still "
                "used, because the target's `version` is the same. If the bot has changed, give it a new `version`."
            )
