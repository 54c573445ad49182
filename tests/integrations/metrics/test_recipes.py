"""The recipes for DeepEval and ragas, with the real libraries. The model is scripted."""

import json
import shutil

from tests.support.paths import ROOT
from tests.support.project import turn_of

REPLY = "You have 30 days. Shipping is free."
STATEMENTS = ["You have 30 days.", "Shipping is free."]


def answer(call):
    """Find both statements relevant, and only the first one supported."""
    if call.model == "bot":
        return REPLY
    if "NLIStatementOutput" in json.dumps(call.body):
        verdicts = [{"statement": text, "reason": "scripted", "verdict": int("30" in text)} for text in STATEMENTS]
        return json.dumps({"statements": verdicts})
    return json.dumps({"statements": STATEMENTS, "verdicts": [{"verdict": "yes"}] * 2, "reason": "On topic."})


def test_both_metrics_give_their_scores_and_replay_with_no_key(project, server, monkeypatch):
    server.script = answer
    shutil.copytree(ROOT / "example_suites/metrics", project.path / "metrics_example")
    monkeypatch.setenv("DEEPEVAL_TELEMETRY_OPT_OUT", "1")
    monkeypatch.setenv("RAGAS_DO_NOT_TRACK", "true")
    monkeypatch.setenv("OPENAI_API_KEY", "a-test-key")
    for mode in ("reuse", "replay"):
        result = project.run("-p", "no:deepeval", "--llm-capture", f"--llm-cache={mode}", subprocess=True)
        checks = [(check["name"], check["outcome"], check["score"]) for check in turn_of(result.record)["checks"]]
        assert checks == [("relevancy", "PASS", 1), ("faithfulness", "FAIL", 0.5)], result.text
        assert (result.record["judge_usage"]["calls"], len(server.calls)) == (5, 6)
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
