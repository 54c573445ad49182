"""The words of the live line."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.progress import Progress


def progress_line(done: int, total: int, seconds: float, processes: Sequence[Progress]) -> str:
    """A wait comes first, as a narrow terminal cuts off the end."""
    waits = dict.fromkeys(wait for process in processes for wait in process.waits)
    in_flight = sum(process.in_flight for process in processes)
    parts = [f"{done:,} of {total:,} done", *waits, f"{in_flight:,} in flight", _spent(processes)]
    if 0 < done < total and not waits:
        parts.append(f"about {_duration(seconds / done * (total - done))} left")
    return f"llmeval: {', '.join(parts)}"


def _spent(processes: Sequence[Progress]) -> str:
    spent = sum(process.spent for process in processes)
    amount = f"${spent:.4f}" if 0 < spent < 1 else f"${spent:,.2f}"
    if not any(process.unpriced for process in processes):
        return f"{amount} spent"
    return f"over {amount} spent" if spent else "cost unknown"


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
