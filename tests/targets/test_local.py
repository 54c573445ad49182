"""A real model, in this process."""

import json
import re
from pathlib import Path

import pytest

from pytest_llmeval import ToolCall
from pytest_llmeval.targets import local
from tests.support.project import turn_of
from tests.support.tool_scripts import TOOLS, reasons, write_suite

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Each token of the reply leads by a wide margin, so every CPU gives the same one. See benchmarks/token_margins.py.
PROMPT = "Repeat this: The quick brown fox jumps over the lazy dog."


def test_local_model_answers_counts_tokens_and_reports_a_cut_off(project):
    model = {"type": "local", "model": MODEL, "params": {"temperature": 0, "max_tokens": 8}}
    cases = [
        {"id": "right", "prompt": PROMPT, "expect": {"keywords": "brown fox"}},
        {"id": "long", "prompt": PROMPT, "expect": {"keywords": "dog"}},
        {"id": "tools", "prompt": PROMPT, "tools": TOOLS, "expect": {"tool_calls": {"never": ["refund"]}}},
    ]
    project.write("eval_a.yaml", json.dumps({"targets": {"smol": model}, "cases": cases}))
    result = project.run(model="smol", subprocess=True)
    assert result.outcomes == {"right": "PASS", "long": "FAIL", "tools": "ERROR"}, result.text
    assert "its chat template has no <tool_call> tags" in reasons(result)["tools"]
    long = result.records[1]
    assert (long["usage"]["output_tokens"], long["usage"]["cost"], turn_of(long)["cut_off"]) == (8, 0, True)


def test_downloaded_model_runs_without_the_hub(project, server, monkeypatch):
    local._weights(MODEL, project.path)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    model = {"type": "local", "model": MODEL, "params": {"temperature": 0, "max_tokens": 8}}
    case = {"prompt": PROMPT, "expect": {"keywords": "brown fox"}}
    project.write("eval_a.yaml", json.dumps({"targets": {"smol": model}, "cases": [case]}))
    project.run(model="smol", subprocess=True).assert_outcomes(passed=1)
    assert server.calls == []


# The model is too small to choose a tool, so a grammar scripts its call. This template shows what comes back to it.
TEMPLATE = """{# <tool_call> #}{% if messages[-1].role == "tool" %}
{{ raise_exception(messages[1].content ~ "|" ~ messages[2].content ~ "|" ~ tools[0].function.name) }}
{% endif %}{{ messages[0].content }}"""
CALL = '<tool_call>{"name":"refund"}</tool_call>'


def test_a_local_models_tool_calls_are_read_and_go_back_to_it(project):
    folder = project.path / "model"
    folder.mkdir()
    for file in Path(local._weights(MODEL, project.path)).iterdir():
        (folder / file.name).symlink_to(file)
    settings = json.loads((folder / "tokenizer_config.json").read_bytes())
    (folder / "tokenizer_config.json").unlink()
    project.write("model/tokenizer_config.json", json.dumps(settings | {"chat_template": TEMPLATE}))
    model = {"type": "local", "model": "model", "params": {"grammar": re.escape(CALL), "grammar_type": "regex"}}
    cases = [
        {"id": "mocked", "prompt": "Go.", "tools": TOOLS, "mocks": {"refund": {"returns": "done"}}},
        {"id": "unknown", "prompt": "Go.", "tools": TOOLS[:1], "expect": {"tool_calls": {"all": [], "only": True}}},
    ]
    write_suite(project, cases, targets={"smol": model})

    result = project.run(model="smol", subprocess=True)

    assert result.outcomes == {"mocked": "ERROR", "unknown": "FAIL"}, result.text
    assert "refund" in reasons(result)["unknown"]
    sent_back = '<tool_call> {"name": "refund", "arguments": {}} </tool_call>|done|lookup_order'
    assert sent_back in " ".join(turn_of(result.records[0])["error"].split())


@pytest.mark.parametrize(
    ("written", "text", "calls"),
    [
        ("No call. ", "No call. ", []),
        (f"One. {CALL} Two.\n{CALL}", "One.  Two.", [ToolCall("refund"), ToolCall("refund")]),
        ('<tool_call>\n{"name": "a", "arguments": {"b": [1]}}\n</tool_call>', "", [ToolCall("a", {"b": [1]})]),
        ('<tool_call>{"name": "a", "argum', "", [ToolCall("a", '{"name": "a", "argum')]),
        ('<tool_call>{"name": "a", "b": 1}</tool_call>', "", [ToolCall("a", '{"name": "a", "b": 1}')]),
        ("<tool_call>refund()</tool_call>", "", [ToolCall("(no name)", "refund()")]),
    ],
)
def test_no_tagged_call_is_dropped(written, text, calls):
    assert local.read(written) == (text, tuple(calls))
