"""The grid: a row for each case, and in it a result for each model."""

from __future__ import annotations

import json
from typing import Any

from ...core.records import Record, TurnRecord
from ...results.run import RunResults
from .. import figures, findings
from .pictures import Pictures

_LONGEST_TEXT = 20_000
_PLAIN_FIELDS = ("images", "tool_calls", "sources", "cut_off", "latency_ms", "cached", "error", "screenshot")


class Cases:
    """Long texts stand as indexes into `texts()`: thousands of results may share one system prompt or context."""

    def __init__(self, run: RunResults, pictures: Pictures) -> None:
        self._run, self._pictures = run, pictures
        self._texts: dict[str | None, int] = {None: 0}
        self._unstable = {record.nodeid for record in run.unstable}
        self._reprompted = {record.nodeid for record in findings.reprompted(run)}

    def texts(self) -> list[str | None]:
        return [_cut(text) if text and len(text) > _LONGEST_TEXT else text for text in self._texts]

    def rows(self) -> list[dict[str, Any]]:
        columns = {model: index for index, model in enumerate(self._run.by_model)}
        rows: dict[object, dict[str, Any]] = {}
        for record in self._in_suite_order():
            key: object = (record.suite, record.sheet, record.case_id)
            column = columns[record.model]
            # A parametrized fixture can run one case twice on a model. Neither result may hide the other.
            if key in rows and rows[key]["results"][column]:
                key = record.nodeid
            if key not in rows:
                rows[key] = self._row(record, len(columns))
            rows[key]["results"][column] = self._result(record)
        return list(rows.values())

    def _in_suite_order(self) -> list[Record]:
        """Under xdist, records arrive in any order."""
        sheets = {sheet: index for index, sheet in enumerate(dict.fromkeys(r.sheet for r in self._run.records))}
        return sorted(self._run.records, key=lambda r: (r.suite, sheets[r.sheet], r.row or r.line or 0))

    def _shared(self, text: str | None) -> int:
        return self._texts.setdefault(text, len(self._texts))

    def _row(self, record: Record, width: int) -> dict[str, Any]:
        return {
            "id": record.case_id or record.nodeid,
            "suite": record.suite,
            "place": record.place,
            "kind": record.kind,
            "conversation": record.conversation,
            "vars": [(name, self._shared(_as_text(value))) for name, value in record.vars.items() if value != ""],
            "results": [None] * width,
        }

    def _result(self, record: Record) -> dict[str, Any]:
        samples = record.samples
        result: dict[str, Any] = {
            "nodeid": record.nodeid,
            "outcome": record.outcome,
            "verdict": record.verdict,
            "reason": self._shared(record.reason),
            "system": self._shared(record.system),
            "tags": record.tags,
            "samples": [{"outcome": s.outcome, "turns": [self._turn(turn) for turn in s.turns]} for s in samples],
        }
        if record.mode:
            result["mode"] = record.mode
        if record.critical:
            result["critical"] = True
        if record.xfail or record.tolerated:
            result["excuse"] = record.xfail or record.tolerated
        if record.usage.cost:
            result["cost"] = figures.cost(record.usage)
        if record.nodeid in self._unstable:
            result["unstable"] = True
        if record.nodeid in self._reprompted:
            result["reprompted"] = True
        if compared := self._run.compared.get(record.nodeid):
            result.update(change=compared.change, was=compared.was, old_reply=self._shared(compared.old_reply))
        return result

    def _turn(self, turn: TurnRecord) -> dict[str, Any]:
        fields = vars(turn)
        data = {name: fields[name] for name in _PLAIN_FIELDS if fields[name]}
        data["prompt"], data["reply"] = self._shared(turn.prompt), self._shared(turn.reply)
        data["checks"] = [(check.outcome, check.name, check.reason, check.score) for check in turn.checks]
        if turn.context:
            data["context"] = self._shared(turn.context)
        if turn.reasoning:
            data["reasoning"] = self._shared(turn.reasoning)
        if turn.passages:
            data["passages"] = [self._shared(passage) for passage in turn.passages]
        if turn.reprompt:
            steps = [
                {**step, "prompt": self._shared(step["prompt"]), "reply": self._shared(step["reply"])}
                for step in turn.reprompt.get("steps", ())
            ]
            data["reprompt"] = {**turn.reprompt, "steps": steps}
        if turn.screenshot:
            data["picture"] = self._pictures.screenshot(turn.screenshot)
        return data


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _cut(text: str) -> str:
    return f"{text[:_LONGEST_TEXT]}… [{len(text) - _LONGEST_TEXT:,} more characters in results.jsonl]"
