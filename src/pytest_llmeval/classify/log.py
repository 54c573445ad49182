"""Write every experiment to logs/experiment_log, for a person to read."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterator
from pathlib import Path

from ..core.model.records import Usage
from ..core.text import printable
from ..stats.scores import score_lines
from .designs import joined
from .scoring import scores_of
from .trial import Trial

FORMAT = 1
_LOCK_TIMEOUT = 30


def log_path(trial: Trial) -> Path:
    """Return the path of the log that this trial is written to."""
    return trial.plan.settings.base_data_path / "logs" / "experiment_log"


def append(trial: Trial, usage: Usage, verdict: str, mask: Callable[[str], str]) -> None:
    """Add a trial to the log, or raise OSError.

    An entry is written whole and under a lock, so that parallel runs cannot mix their entries.
    """
    import filelock

    now = datetime.datetime.now().astimezone().isoformat(timespec="seconds")
    lines = [f"==== experiment at {now} (log format {FORMAT}) ===="]
    for title, text in _sections(trial, usage, verdict):
        if text:  # indented, so that no reply can pose as an entry
            lines += [f"{title}:", *(f"    {line}".rstrip() for line in printable(mask(text)).splitlines())]
    path = log_path(trial)
    path.parent.mkdir(exist_ok=True)
    with filelock.FileLock(path.with_name(f".{path.name}.lock"), _LOCK_TIMEOUT), path.open("ab") as file:
        file.write(printable("\n".join(["", *lines, ""])).encode())


def _sections(trial: Trial, usage: Usage, verdict: str) -> Iterator[tuple[str, str]]:
    """Yield the title and text of each section of a trial's entry."""
    plan = trial.plan
    names = f"model: {trial.target.name}\ntask_strategy: {plan.task.name}\nprompt_design_strategy: {trial.strategy}"
    yield "Settings", f"{names}\n{plan.settings}"
    yield "Training examples", "\n".join(f"{e.id}: {e.label}" for problem in plan.problems for e in problem.train)
    yield "System prompt", trial.system
    yield "Description", joined(trial.descriptions)
    yield "In front of each batch", joined(trial.openings)
    for call in trial.calls:
        yield f"Prompt of {call.name}", call.prompt
        yield f"Reasoning of {call.name}", call.reply.reasoning if call.reply else ""
        yield f"Reply to {call.name}", call.reply.text if call.reply else ""
        yield f"Error in {call.name}", str(call.error or "")
    yield "Test examples", "\n".join(_predictions(trial))
    if len(trial.answers) == len(plan.tested):
        yield "Score", "\n".join(score_lines(scores_of([trial]).to_dict()))
    figures = {
        "calls": f"{usage.calls} ({usage.reused} from the cache)",
        "input tokens": usage.input_tokens,
        "output tokens": usage.output_tokens,
        "cost": None if usage.cost is None else f"${usage.cost:.6f}",
    }
    yield "Usage", "\n".join(f"{name}: {'unknown' if value is None else value}" for name, value in figures.items())
    yield "Outcome", verdict


def _predictions(trial: Trial) -> Iterator[str]:
    """Yield a line for each test example, with its expected and predicted label."""
    for example in trial.plan.tested:
        answer = trial.answers.get(example.id)
        said, mark = "not answered", ""
        if answer is not None:
            said = answer.trouble or f"predicted {answer.label}"
            mark = "right " if answer.label == example.label else "WRONG "
        yield " ".join(f"{mark}{example.id}: expected {example.label}, {said}".split())
