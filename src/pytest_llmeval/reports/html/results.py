"""Records as the rows and results of a page's grid."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...core.model.details import WRONG_CALLS
from ...core.model.messages import Image
from ...core.model.records import FORBIDDEN_CALL, NOT_PASSED, RULES, CheckRecord, Record, Sample, TurnRecord, Usage
from ...core.model.references import COMPARED, IS_REFERENCE, QUESTION, REFERENCE
from ...results.analysis.check_scores import is_score
from ...results.run import RunResults
from .. import figures, findings
from ..failure_text import CallNote, call_notes, call_rows, origin_of, reference_of

_BUDGET_FOR_PICTURES = 12_000_000  # characters of the page
_RASTER = re.compile(r"data:image/(png|jpeg|webp|gif);base64,")
_LONG_TEXT, _BUDGET_FOR_LONG_TEXTS = 20_000, 20_000_000  # characters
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
_TEXTS_OF_A_CHECK = ("criterion", "source", "explanation")
# These keys of a check's data have their own place on the page, or only repeat what its reason says.
_KNOWN_DATA = frozenset(
    (*_TEXTS_OF_A_CHECK, "place", "votes", "against", "comparison", RULES, FORBIDDEN_CALL, WRONG_CALLS)
) | {QUESTION, REFERENCE, IS_REFERENCE, COMPARED}


class Pictures:
    """Collect a page's pictures, each once, until the page's budget is used up."""

    def __init__(self) -> None:
        self.urls: dict[str, int] = {}
        self._screenshots: dict[tuple[Path, str], int | None] = {}
        self._room = _BUDGET_FOR_PICTURES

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

    def add_value(self, value: object, *, indent: int | None = None, sort_keys: bool = False) -> int:
        """Add any value as text. JSON is spelled out here, because a browser would round a long integer."""
        if not isinstance(value, str):
            value = json.dumps(value, ensure_ascii=False, default=str, indent=indent, sort_keys=sort_keys)
        return self.add(value)

    def as_list(self) -> list[str | None]:
        """Return the texts in order. Long ones are whole until their budget is used up, and then they are cut."""
        texts, room = list(self._indexes), _BUDGET_FOR_LONG_TEXTS
        for index, text in enumerate(texts):
            if text is None or len(text) <= _LONG_TEXT:
                continue
            if len(text) <= room:
                room -= len(text)
            else:
                texts[index] = f"{text[:_LONG_TEXT]}… [{len(text) - _LONG_TEXT:,} more characters in results.jsonl]"
        return texts


class ResultWriter:
    """Turn the records of one run into a page's data. A key with nothing to say is left out."""

    def __init__(
        self, run: RunResults, folder: Path, texts: Texts, pictures: Pictures, *, sort_arguments: bool = False
    ) -> None:
        self._folder, self._texts, self._pictures = folder, texts, pictures
        self._sort_arguments = sort_arguments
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
        marks = {
            "notes": [*([review.in_words] if review else []), *origin_of(record)],
            "reviewed": review is not None and review.verdict is record.outcome and not review.lapsed,
            "review_expired": review is not None and bool(review.lapsed),
            "reviewed_replies": review and [self._texts.add(reply) for reply in review.replies],
            "shown": index_of(record.shown_sample, record),
            "confirmations": [self._sample(sample) for sample in record.confirmations],
            "control": record.control_samples and record.control,
            "control_samples": [self._sample(sample) for sample in record.control_samples],
            "calls": [self._model_call(call) for call in record.details.get("calls", ())],
            "usage": _usages(record),
            "mode": record.mode,
            "critical": record.critical,
            "excused": is_excused,
            "excuse": record.xfail or record.tolerated,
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
        turns = [self._turn(turn, notes) for turn, notes in zip(sample.turns, call_notes(sample), strict=True)]
        return {"outcome": sample.outcome, "turns": turns}

    def _turn(self, turn: TurnRecord, notes: Sequence[CallNote]) -> dict[str, Any]:
        """Return a turn's prompt, reply, tool calls and checks."""
        add = self._texts.add
        data = {name: getattr(turn, name) for name in _PLAIN_FIELDS}
        data["context"] = turn.context and add(turn.context)
        data["reasoning"] = turn.reasoning and add(turn.reasoning)
        data["passages"] = [add(passage) for passage in turn.passages or ()]
        data["tool_calls"] = [self._tool_call(call, note) for call, note in zip(turn.tool_calls, notes, strict=True)]
        with_calls = {call.get("said") for call in turn.tool_calls}
        data["asides"] = [add(aside) for aside in turn.asides if aside not in with_calls]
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

    def _tool_call(self, call: Mapping[str, Any], note: CallNote) -> dict[str, Any]:
        """Return one tool call with its number, and what is wrong with it."""
        texts = {key: self._texts.add_value(call[key]) for key in ("said", "result", "error") if key in call}
        texts["arguments"] = self._texts.add_value(call["arguments"], sort_keys=self._sort_arguments)
        return {
            "name": call["name"],
            "step": call.get("step"),
            "number": note.name,
            "faults": note.faults or None,
            **texts,
        }

    def _model_call(self, call: Mapping[str, Any]) -> dict[str, Any]:
        """Return one call to a model with its exact request."""
        return {
            **call,
            "request": self._texts.add_value(call["request"], indent=2),
            "response": self._texts.add(call["response"]),
            "cost": figures.cost(Usage(calls=1, cost=call["cost"])),
        }

    def _check(self, check: CheckRecord) -> dict[str, Any]:
        """Return a check's outcome, reason and details."""
        data: dict[str, Any] = {"outcome": check.outcome, "name": check.name, "reason": self._texts.add(check.reason)}
        if is_score(check.score):
            data["score"] = float(check.score)
        # A user's own check may keep anything under these names.
        kept = check.data if isinstance(check.data, Mapping) else {}
        for key in _TEXTS_OF_A_CHECK:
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
        if others := {key: kept[key] for key in kept if key not in _KNOWN_DATA and not (key == "calls" and calls)}:
            data["details"] = self._texts.add_value(others, indent=2)
        return data


def filled(data: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries that have a value."""
    return {key: value for key, value in data.items() if value}


def index_of(sample: Sample, record: Record) -> int:
    """Return the index of a sample among all the samples of its record."""
    return next((index for index, other in enumerate(record.all_samples()) if other is sample), 0)


def _usages(record: Record) -> list[tuple[object, ...]]:
    """Return the calls, tokens and cost of each party that a record asked."""
    usages = {
        "Bot": record.usage,
        "Judging": record.judge_usage,
        "Simulated user": record.user_usage,
        "Control": record.control_usage,
    }
    return [
        (name, usage.calls, usage.input_tokens, usage.output_tokens, figures.cost(usage))
        for name, usage in usages.items()
        if usage.calls
    ]
