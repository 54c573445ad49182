"""Track the state of the project's files, so that a result is not reused after the bot or its prompts were edited.

Imports are not traced: code can read any file. So every file counts, apart from suites, outputs and what Git ignores.
"""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import itertools
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from .places import relative_path
from .text import digest
from .user_code import is_users_file

FORMAT = 1
MOST_FILES = 20_000
_LARGEST_READ = 1_000_000  # bytes; a larger file is compared by its size and modification time
_TOP_MARKERS = ("pyproject.toml", "setup.py", ".git")
# A folder with one of these names, or that holds one of these files, belongs to a tool.
_TOOL_FOLDERS = re.compile(
    r"\.(git|hg|svn|idea|vscode|hypothesis|tox|nox|\w+[_-]cache)|__pycache__|node_modules|(site|dist)-packages"
    r"|llmeval-out|htmlcov|.*\.egg-info"
)
_TOOL_MARKERS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})
_OUTPUT_NAMES = re.compile(
    r".*\.(log|pyc|swp|tmp|reviews\.json)|.*\.results\.(.+\.)?(csv|tsv|xlsx)(\.\w+)?|compare\.(html|xlsx)"
    r"|results(\.\w+)*\.jsonl|\.conclusion\.json|llmeval-\w+\.png|\.llmeval.*"
    r"|\.coverage.*|\.DS_Store|\.git|~\$.*|\.~lock.*"
)
# Baselines, cache entries, reports and JUnit files can have any name, so they are known by how they start.
_OUTPUT_STARTS = re.compile(
    rb'\{"format": ?\d+, ?"(cases|checksum|nodeid|files)"|## \S+ LLM tests: |<\?xml[^>]*>\s*<testsuites'
    rb"|(?is:<!doctype html>.{0,1000} LLM tests</title>)"
)


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """The project's files at the start of a run. Their names are relative to the project's root."""

    format: int = FORMAT
    files: dict[str, str]  # a digest of each file, by name
    skipped: list[str] = field(default_factory=list)  # the run's suites, and the files that it was writing to
    outputs: list[str] = field(default_factory=list)  # left out, because an earlier run created them
    started: float = 0
    ended: float = 0  # when the run ended; 0 if it was killed

    @classmethod
    def from_json(cls, data: bytes) -> Snapshot | None:
        """Read a stored snapshot. Return None if it is damaged or too new."""
        try:
            snapshot = msgspec.json.decode(data, type=cls)
        except ValueError:
            return None
        return snapshot if snapshot.format == FORMAT else None

    def to_json(self) -> bytes:
        """Return the snapshot as it is stored."""
        return msgspec.json.encode(self)


class ProjectFiles:
    """Takes one snapshot of a project, on first use, and compares it with those of earlier runs."""

    def __init__(self, root: Path, is_suite: Callable[[Path], bool]) -> None:
        self.suites: set[Path] = set()  # those that the run reads; add them before the first use
        self._root = root
        self._is_suite = is_suite
        self._lock = threading.Lock()
        self._taken: tuple[Snapshot, str] | None = None

    @property
    def snapshot(self) -> Snapshot:
        """Return the state of the files."""
        return self._take()[0]

    @property
    def digest(self) -> str:
        """Return a digest that is equal in two runs if no file has changed."""
        return self._take()[1]

    def changed_since(self, old: Snapshot) -> list[str]:
        """Return the names of the files that were edited, added or deleted since an earlier run, with code first."""
        now = self.snapshot
        left_out = {*old.skipped, *now.skipped, *self._outputs_of(old)}
        names = [name for name in old.files.keys() | now.files.keys() if old.files.get(name) != now.files.get(name)]
        return sorted(set(names) - left_out, key=lambda name: (not name.endswith(".py"), name))

    def snapshot_after(self, earlier: Iterable[Snapshot]) -> Snapshot:
        """Return the snapshot to store, which remembers the outputs of the runs that this one continues."""
        outputs = {name for old in earlier if not self.changed_since(old) for name in self._outputs_of(old)}
        return dataclasses.replace(self.snapshot, outputs=sorted(outputs))

    def _outputs_of(self, old: Snapshot) -> Iterator[str]:
        """Yield the files that an earlier run created, such as a bot's database, and that only it has written to."""
        for name in self.snapshot.files:
            if (name not in old.files or name in old.outputs) and not name.endswith(".py"):
                earliest = 0 if name in old.outputs else old.started - 1  # file times are not precise
                if earliest <= _time_of(self._root / name) <= old.ended:
                    yield name

    def _take(self) -> tuple[Snapshot, str]:
        """Read the files, once."""
        with self._lock:
            if self._taken is None:
                snapshot = self._read()
                self._taken = snapshot, digest(snapshot.files, 12)
            return self._taken

    def _read(self) -> Snapshot:
        """Read the files. A project that is too large gets a snapshot that equals no other."""
        started, seen = time.time(), set[str]()
        everything = (path for folder in _project_folders(self._root) for path in _walk(folder, (), seen))
        paths = list(itertools.islice(everything, MOST_FILES + 1))
        if len(paths) > MOST_FILES:
            return Snapshot(files={f"any of over {MOST_FILES:,} files (too many to compare)": os.urandom(6).hex()})
        being_written = _files_being_written()
        skipped = self.suites | {path for path in paths if being_written and _identity_of(path) in being_written}
        found = ((path, _content_of(path)) for path in paths if not (path in skipped or self._is_suite(path)))
        files = {self._name_of(path): content for path, content in found if content}
        return Snapshot(files=files, skipped=sorted(map(self._name_of, skipped)), started=started)

    def _name_of(self, path: Path) -> str:
        """Return a file's name in a snapshot."""
        return relative_path(path, self._root).encode(errors="replace").decode()


def snapshot_path(digest: str) -> str:
    """Return the name under which a snapshot is saved, in an output folder or the cache."""
    return f".llmeval-project-{digest}.json"


def files_in_words(names: Sequence[str]) -> str:
    """Name the first three files, and count the rest."""
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def _project_folders(root: Path) -> Iterator[Path]:
    """Yield the top of the project, its root, and any other folder from which Python imports the user's code."""
    tops = (folder for folder in (root, *root.parents) if folder != Path.home())
    yield next((folder for folder in tops if any((folder / name).exists() for name in _TOP_MARKERS)), root)
    yield root  # in case the top's .gitignore covers it
    for folder in map(Path, filter(None, sys.path)):
        is_ours = Path(__file__).is_relative_to(folder) or (folder / Path(__file__).parents[1].name).is_dir()
        is_projects = folder.name not in ("bin", "Scripts") and is_users_file(folder / "module.py")
        if is_projects and not is_ours and not root.is_relative_to(folder.absolute()):
            yield folder.absolute()


def _walk(folder: Path, ignores: Sequence[tuple[Path, Any]], seen: set[str]) -> Iterator[Path]:
    """Yield the files under a folder that are neither a tool's nor ignored. `ignores` has the rules from above."""
    real = os.path.realpath(folder)
    if real in seen:
        return
    seen.add(real)
    try:
        entries = {entry.name: entry for entry in os.scandir(folder)}
        if not _TOOL_MARKERS.isdisjoint(entries):
            return
        if ".gitignore" in entries:
            from pathspec import GitIgnoreSpec

            rules = (folder / ".gitignore").read_text("utf-8-sig", "replace").splitlines()
            ignores = [(folder, GitIgnoreSpec.from_lines(filter(_is_valid_rule, rules))), *ignores]
    except OSError:
        return
    for name, entry in sorted(entries.items()):
        path = folder / name
        if os.path.isdir(entry):  # noqa: PTH112  (a link that loops must not raise)
            if not _TOOL_FOLDERS.fullmatch(name) and not _is_ignored(f"{path.as_posix()}/", ignores):
                yield from _walk(path, ignores, seen)
        elif not _OUTPUT_NAMES.fullmatch(name) and not _is_ignored(path.as_posix(), ignores):
            yield path


def _is_valid_rule(line: str) -> bool:
    """Tell whether a line of a .gitignore can be used. Git skips the others too."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def _is_ignored(path: str, ignores: Sequence[tuple[Path, Any]]) -> bool:
    """Tell whether Git would ignore a path. The nearest .gitignore that has a matching rule decides."""
    for folder, rules in ignores:
        if (verdict := rules.check_file(path.removeprefix(folder.as_posix()).lstrip("/")).include) is not None:
            return bool(verdict)
    return False


def _files_being_written() -> set[tuple[int, int] | None]:
    """Return the identities of the files that this process only writes to, as after `pytest > output.txt`."""
    found = set()
    if sys.platform != "win32":
        import fcntl

        for descriptor in range(1, 64):  # pytest keeps the real stdout under another number
            with contextlib.suppress(OSError):
                if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY:
                    found.add(_identity_of(descriptor))
    return found - {None}


def _identity_of(file: Path | int) -> tuple[int, int] | None:
    """Return what tells a file from every other one, whatever its name."""
    try:
        status = os.stat(file)  # noqa: PTH116  (it may be a descriptor)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _content_of(path: Path) -> str | None:
    """Return a digest of a file, or None if it is an output of ours or cannot be read."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            data = file.read(2000)
            if _OUTPUT_STARTS.match(data):
                return None
            status = os.fstat(file.fileno())
            if status.st_size > _LARGEST_READ:
                return f"{status.st_size}-{status.st_mtime_ns}"
            return hashlib.sha256(data + file.read()).hexdigest()[:12]
    except OSError:
        return None


def _time_of(path: Path) -> float:
    """Return when a file was last written, or 0 if it is gone."""
    try:
        return path.stat().st_mtime
    except OSError:
        return 0
