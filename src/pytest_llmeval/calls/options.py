"""Define the options that control how a run makes its calls."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """The flags that say how calls are made, with their defaults."""

    root: Path = field(default_factory=Path.cwd)  # the default cache lies here
    models: Sequence[str] = ()
    judges: Sequence[str] = ()
    user: str | None = None
    control: str | None = None
    concurrency: int = 16
    timeout: float = 120
    retries: int = 3
    cache: str = "refresh"
    cache_dir: Path | None = None
    max_calls: int | None = None
    max_cost: float | None = None
    env_file: Path | None = None  # it is loaded already
    capture: bool = False
    dry_run: bool = False
    repeat: int = 1
    workers: int = 1  # processes that share each target's limits

    def share(self, concurrency: int | None) -> int:
        """Return this process's share of a concurrency limit."""
        return max(1, (concurrency or self.concurrency) // self.workers)
