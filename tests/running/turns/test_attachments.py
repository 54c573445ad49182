"""`attachments`: files that go with a prompt."""

import base64
import json

import pytest

from tests.support import providers
from tests.support.project import turn_of

PDF = b"%PDF-1.4 invoice"
ENCODED = base64.b64encode(PDF).decode()
AS_OPENAI = {"type": "file", "file": {"filename": "a.pdf", "file_data": f"data:application/pdf;base64,{ENCODED}"}}
SOURCE = {"type": "base64", "media_type": "application/pdf", "data": ENCODED}
APP = """
def reads(prompt, attachments): return " ".join(["read", *(path.read_text() for path in attachments)])
def whole_chat(messages, attachments): return f"{messages[0]['content']} {attachments[0].name}"
def cannot(messages): return "invoice"
"""


@pytest.fixture(autouse=True)
def files(project):
    (project.path / "a.pdf").write_bytes(PDF)
    project.write("b.txt", "née")
    project.write("app.py", APP)


def test_model_gets_the_files_and_an_edited_file_is_asked_again(project, server):
    project.write("eval_a.yaml", "cases: [{prompt: Total, attachments: [a.pdf, b.txt], expect: {keywords: née}}]")
    for _ in range(2):
        result = project.run("--llm-cache=reuse")
    (call,) = server.calls
    assert call.messages[0]["content"][1:] == [AS_OPENAI, {"type": "text", "text": '<file name="b.txt">\nnée\n</file>'}]
    assert turn_of(result.record)["attachments"] == ["a.pdf", "b.txt"]
    project.write("b.txt", "other")
    assert "a.pdf, b.txt" in project.run("--llm-cache=reuse").text
    assert len(server.calls) == 2


def test_anthropic_gets_a_document_through_both_clients(project, server):
    server.script = lambda call: providers.anthropic("end_turn", providers.text("ok"))
    address = {"base_url": server.url.removesuffix("/v1"), "api_key": "a-test-key"}
    targets = {
        "light": {"type": "auto", "model": "anthropic/claude-haiku-4-5", **address},
        "lite": {"type": "litellm", "model": "anthropic/claude-haiku-4-5", **address},
        "drops": {"type": "litellm", "model": "ollama_chat/llama3", **address},
    }
    case = {"prompt": "Total", "attachments": "a.pdf", "expect": {"equals": "ok"}}
    project.write("eval_a.yaml", json.dumps({"targets": targets, "models": list(targets), "cases": [case]}))
    *sent, drops = project.run(model=None, subprocess=True).records
    assert [record["outcome"] for record in sent] == ["PASS", "PASS"]
    assert [call.messages[0]["content"][1]["source"] for call in server.calls] == [SOURCE, SOURCE]
    assert "cannot take attachments" in drops["reason"]


def test_sheet_gives_files_to_a_function_that_names_them(project):
    project.write("llmeval.yaml", "columns: {attachments: Files}")
    project.csv("eval_a.csv", ["Prompt", "Files"], ["Total", "a.pdf; b.txt"], ["Total", ""])
    replies = [turn_of(record)["reply"] for record in project.run(model="python:app:reads").records]
    assert replies == ["read %PDF-1.4 invoice née", "read"]
    refused, _ = project.run(model="python:app:cannot").records
    assert "cannot take attachments. Give the function a parameter named `attachments`" in refused["reason"]


def test_function_with_the_whole_chat_keeps_the_earlier_files(project):
    project.write("eval_a.yaml", "cases: [{turns: [{prompt: First, attachments: a.pdf}, {prompt: Second}]}]")
    assert turn_of(project.run(model="python:app:whole_chat").record)["reply"] == "First a.pdf"


def test_missing_file_is_refused_before_any_call(project, server):
    project.write("eval_a.yaml", "cases: [{prompt: Fine}, {prompt: Total, attachments: gone.pdf}]")
    result = project.run()
    assert result.ret and "gone.pdf does not exist" in result.text and not server.calls


def test_llm_takes_history_and_attachments(project, server):
    test = """
        HISTORY = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
        def test_it(llm, reprompt):
            assert llm("one", history=HISTORY, attachments="a.pdf").text
            assert reprompt(llm, "two", history=HISTORY, attachments=["a.pdf"], expect={"keywords": "two"}).passed
            chat = llm.chat(history=HISTORY, attachments=["a.pdf"])
            assert chat("three").text and chat("four").text
    """
    project.write("test_a.py", test)
    project.run().assert_outcomes(passed=1)
    for call in server.calls:
        assert [message["content"] for message in call.messages[:2]] == ["Hi", "Hello"]
        assert call.messages[2]["content"][1] == AS_OPENAI
    assert server.calls[3].messages[-1]["content"] == "four"
