"""Runs built by hand, for tests of what the reports make of them. No model wrote these replies."""

import base64
import io
from pathlib import Path

import PIL.Image

from pytest_llmeval.core.model.records import JUDGED, CheckRecord, Outcome, Record, Sample, TurnRecord, Usage
from pytest_llmeval.results.run import RunResults


def turn(reply="a reply", outcome="PASS", prompt="a prompt", **fields):
    checks = [CheckRecord("keywords", Outcome(outcome), "the check's reason")] if outcome in JUDGED else []
    return TurnRecord(**{"prompt": prompt, "reply": reply, "checks": checks, "latency_ms": 500} | fields)


def record(case_id, outcome="PASS", model="bot", reply="a reply", turns=None, **fields):
    defaults = {
        "nodeid": f"eval_a.yaml::{case_id}[{model}]",
        "suite": "eval_a.yaml",
        "reason": "" if outcome == "PASS" else f"why {case_id}",
        "samples": [Sample(turns or [turn(reply, outcome, f"about {case_id}")])],
        "usage": Usage(1, 0, 500, 10, 5, 0.02),
    }
    return Record(case_id=case_id, model=model, outcome=Outcome(outcome), **defaults | fields)


def run_of(*records, **fields):
    return RunResults(list(records), Path(), **fields)


def reprompted(*replies):
    """A turn whose last try passed."""
    steps = [
        {"prompt": f"ask {n}", "reply": reply, "violations": ["too long"], "residual_error": 1, "latency_ms": 9}
        for n, reply in enumerate(replies, 1)
    ]
    steps[-1] |= {"violations": [], "residual_error": 0}
    loop = {"summary": f"passed on try {len(steps)}", "stop_reason": "passed", "best": len(steps), "error": None}
    return turn(replies[-1], reprompt={**loop, "first_try_passed": len(steps) == 1, "steps": steps})


def png(colour="teal", size=(40, 30)):
    buffer = io.BytesIO()
    PIL.Image.new("RGB", size, colour).save(buffer, "PNG")
    return buffer.getvalue()


def classification(cat="cat", text=None, thumbnail=None, **changed):
    figures = {
        "labels": [cat, "dog"],
        "correct": 7,
        "total": 10,
        "accuracy": 0.7,
        "interval": [0.397, 0.892],
        "macro_f1": 0.73,
        "per_class": {
            cat: {"precision": 1.0, "recall": 0.5, "f1": 0.667, "support": 6},
            "dog": {"precision": 0.667, "recall": 1.0, "f1": 0.8, "support": 4},
        },
        "confusion": {cat: {cat: 3, "dog": 2, "(none)": 1}, "dog": {"dog": 4}},
        "missed": [
            {
                "id": "tom.png",
                "expected": cat,
                "predicted": "dog",
                "text": text,
                "thumbnail": thumbnail or f"data:image/png;base64,{base64.b64encode(png()).decode()}",
            }
        ],
        "description": "Cats purr.",
    }
    return record("pets", kind="classification", reason="accuracy 70%", details={"classification": figures | changed})
