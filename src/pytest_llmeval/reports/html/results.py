"""Records as the rows and results of a page's grid."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...core.model.messages import Image
from ...core.model.records import NOT_PASSED, CheckRecord, Record, Sample, TurnRecord
from ...results.analysis.check_scores import is_score
from ...results.run import RunResults
from .. import figures, findings
from ..failure_text import call_rows, origin_of, reference_of

_BUDGET = 12_000_000  # characters of the page
_RASTER = re.compile(r"data:image/(png|jpeg|webp|gif);base64,")
_LONGEST_TEXT = 20_000
_PLAIN_FIELDS = (
    "images",
    "attachments",
    "sources",
    "cut_off",
    "latency_ms",
    "cached",
    "error",
    "screenshot",
    "reached_max_turns",
    "is_press",
    "buttons",
)
_TEXTS_OF_A_CALL = ("said", "arguments", "result", "error")


class Pictures:
    """Collect a page's pictures, each once, until the page's budget is used up."""

    def __init__(self) -> None:
        self.urls: dict[str, int] = {}
        self._screenshots: dict[tuple[Path, str], int | None] = {}
        self._room = _BUDGET

    def thumbnail(self, url: str | None) -> int | None:
        """Add a picture and return its index in `urls`, or None if it is left out."""
        if url and url not in self.urls and len(url) <= self._room and _RASTER.match(url):
            self.urls[url] = len(self.urls)
            self._room -= len(url)
        return self.urls.get(url or "")

    def screenshot(self, folder: Path, name: str) -> int | None:
        """Add a screenshot from the run's output folder and return its index, or None if it is left out."""
        if (folder, name) not in self._screenshots:
            self._screenshots[folder, name] = self.thumbnail(self._read(folder, name))
        return self._screenshots[folder, name]

    def _read(self, folder: Path, name: str) -> str | None:
        """Return a screenshot as a data URL, if it is a PNG in the screenshots folder and fits."""
        # The name may come from someone else's results.jsonl, and the page gets passed around.
        try:
            path = (folder / name).resolve()
            if not (path.is_relative_to(folder.resolve() / "screenshots") and path.is_file()):
                return None
            data = path.read_bytes() if path.stat().st_size * 4 / 3 < self._room else b""
        except (OSError, ValueError, RuntimeError):
            return None
        return Image(data, "image/png").data_url if data.startswith(b"\x89PNG") else None


class Texts:
    """Collect a page's long texts, which its data names by index: thousands of results may share one."""

    def __init__(self) -> None:
        self._indexes: dict[str | None, int] = {None: 0}

    def add(self, text: str | None) -> int:
        """Add a text and return its index."""
        return self._indexes.setdefault(text, len(self._indexes))

    def add_value(self, value: object) -> int:
        """Add any value as text. JSON is spelled out here, because a browser would round a long integer."""
        return self.add(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str))

    def as_list(self) -> list[str | None]:
        """Return the texts in order, with very long ones cut."""
        return [_cut(text) for text in self._indexes]


class ResultWriter:
    """Turn the records of one run into a page's data. A key with nothing to say is left out."""

    def __init__(self, run: RunResults, folder: Path, texts: Texts, pictures: Pictures) -> None:
        self._folder, self._texts, self._pictures = folder, texts, pictures
        self._unstable = {record.nodeid for record in run.unstable}
        self._reprompted = {record.nodeid for record in findings.reprompted(run)}

    def row(self, record: Record) -> dict[str, Any]:
        """Return what the results of one case have in common."""
        chat = record.conversation and json.dumps([record.suite, record.sheet, record.conversation])
        return {
            "id": record.case_id or record.nodeid,
            "suite": record.suite,
            "place": record.place,
            "kind": record.kind,
            "chat": chat,
            "user": record.details.get("user"),
            "vars": [(name, self._texts.add_value(value)) for name, value in record.vars.items() if value != ""],
        }

    def result(self, record: Record) -> dict[str, Any]:
        """Return one record's verdict, remarks and samples."""
        is_excused = record.outcome in NOT_PASSED and not record.is_red
        review = record.review
        shown = record.shown_sample
        marks = {
            "notes": [*([review.in_words] if review else []), *origin_of(record)],
            "reviewed": review is not None and review.verdict is record.outcome and not review.lapsed,
            "review_expired": review is not None and bool(review.lapsed),
            "reviewed_replies": review and [self._texts.add(reply) for reply in review.replies],
            "shown": next((index for index, sample in enumerate(record.all_samples()) if sample is shown), 0),
            "confirmations": [self._sample(sample) for sample in record.confirmations],
            "mode": record.mode,
            "critical": record.critical,
            "excused": is_excused,
            "excuse": record.xfail or record.tolerated,
            "cost": record.usage.cost and figures.cost(record.usage),
            "unstable": record.nodeid in self._unstable,
            "reprompted": record.nodeid in self._reprompted,
        }
        return {
            "nodeid": record.nodeid,
            "model": record.model or findings.NO_MODEL,
            "outcome": record.outcome,
            "verdict": record.verdict,
            "reason": self._texts.add(record.reason),
            "system": self._texts.add(record.system),
            "tags": record.tags,
            "samples": [self._sample(sample) for sample in record.samples],
            **filled(marks),
        }

    def _sample(self, sample: Sample) -> dict[str, Any]:
        """Return a sample's outcome and turns."""
        return {"outcome": sample.outcome, "turns": [self._turn(turn) for turn in sample.turns]}

    def _turn(self, turn: TurnRecord) -> dict[str, Any]:
        """Return a turn's prompt, reply, tool calls and checks."""
        add = self._texts.add
        data = {name: getattr(turn, name) for name in _PLAIN_FIELDS}
        data["context"] = turn.context and add(turn.context)
        data["reasoning"] = turn.reasoning and add(turn.reasoning)
        data["passages"] = [add(passage) for passage in turn.passages or ()]
        data["tool_calls"] = [self._tool_call(call) for call in turn.tool_calls]
        data = filled(data)
        data["prompt"], data["reply"] = add(turn.prompt), add(turn.reply)
        data["checks"] = [self._check(check) for check in turn.checks]
        if turn.reprompt:
            steps = turn.reprompt.get("steps", ())
            shared = [{**step, "prompt": add(step["prompt"]), "reply": add(step["reply"])} for step in steps]
            data["reprompt"] = {**turn.reprompt, "steps": shared}
        if turn.screenshot:
            data["picture"] = self._pictures.screenshot(self._folder, turn.screenshot)
        return data

    def _tool_call(self, call: Mapping[str, Any]) -> dict[str, Any]:
        """Return one tool call."""
        texts = {key: self._texts.add_value(call[key]) for key in _TEXTS_OF_A_CALL if key in call}
        return {"name": call["name"], "step": call.get("step"), **texts}

    def _check(self, check: CheckRecord) -> dict[str, Any]:
        """Return a check's outcome, reason and details."""
        data: dict[str, Any] = {"outcome": check.outcome, "name": check.name, "reason": self._texts.add(check.reason)}
        if is_score(check.score):
            data["score"] = float(check.score)
        # A user's own check may keep anything under these names.
        kept = check.data if isinstance(check.data, Mapping) else {}
        for key in ("criterion", "source", "explanation"):
            if kept.get(key):
                data[key] = self._texts.add_value(kept[key])
        if kept.get("place"):
            data["place"] = str(kept["place"])
        if reference := reference_of(check):
            data["reference"] = self._texts.add(reference)
        if calls := call_rows(check):
            data["calls"] = calls
        if isinstance(kept.get("votes"), Mapping):
            data["votes"] = [(str(judge), str(vote)) for judge, vote in kept["votes"].items()]
        return data


def filled(data: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries that have a value."""
    return {key: value for key, value in data.items() if value}


def _cut(text: str | None) -> str | None:
    """Shorten a very long text, and say where the rest is."""
    if text is None or len(text) <= _LONGEST_TEXT:
        return text
    return f"{text[:_LONGEST_TEXT]}… [{len(text) - _LONGEST_TEXT:,} more characters in results.jsonl]"
