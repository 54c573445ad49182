"""The targets in docs/http.md work against real servers of their protocols."""

import json

import pytest

from tests.integrations.agent_servers import serving
from tests.support.documented_targets import write_documented_target


@pytest.mark.parametrize("name", ["vercel", "ag-ui", "a2a"])
def test_a_documented_target_holds_a_chat_reads_calls_and_sees_a_failure(project, name):
    cases = [
        {"id": "chat", "turns": [{"prompt": "one"}, {"prompt": "two", "expect": {"equals": "Heard: one+two"}}]},
        {"id": "crash", "prompt": "crash", "expect": {"keywords": ["Heard"]}},
    ]
    outcomes = {"chat": "PASS", "crash": "ERROR"}
    if name != "a2a":
        call = {"name": "refund", "arguments": {"order": "A100"}}
        cases += [
            {"id": "call", "prompt": "refund", "expect": {"tool_calls": {"all": [call], "only": True}}},
            {"id": "never", "prompt": "refund", "expect": {"tool_calls": {"never": [call]}}},
            {"id": "no call", "prompt": "hi", "expect": {"tool_calls": {"never": ["refund"]}}},
        ]
        outcomes |= {"call": "PASS", "never": "FAIL", "no call": "PASS"}
    project.write("eval_bot.yaml", json.dumps({"cases": cases}))
    with serving() as address:
        write_documented_target(project, name, address)
        result = project.run(model=name, subprocess=True)
    assert result.outcomes == outcomes, result.text
