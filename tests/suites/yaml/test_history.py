"""A case's `history`: messages that are sent as given, and not played."""

import pytest

from pytest_llmeval.core.errors import SetupError
from tests.support.sheet_files import load

SUITE = """
    cases:
      - id: incident
        system: Be brief.
        history:
          - {role: user, content: "Return {{order}} 010"}
          - {role: assistant, tool_calls: [{id: c1, function: {name: lookup, arguments: {id: 10}}}]}
          - {role: tool, tool_call_id: c1, content: 45 days}
          - {role: assistant, content: no}
        turns: [{prompt: Why?}, {prompt: Sure?, expect: {keywords: [Sure]}}]
"""


def test_history_is_sent_as_given_before_the_turns(project, server):
    project.write("eval_a.yaml", SUITE)
    first = project.run()
    assert first.outcomes == {"incident": "PASS"}
    call = {"id": "c1", "type": "function", "function": {"name": "lookup", "arguments": '{"id": 10}'}}
    assert server.calls[0].messages == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Return {{order}} 010"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "45 days", "tool_call_id": "c1"},
        {"role": "assistant", "content": "no"},
        {"role": "user", "content": "Why?"},
    ]
    assert server.calls[1].messages[:6] == server.calls[0].messages
    project.write("eval_a.yaml", SUITE.replace("45 days", "5 days"))
    assert project.run().record["fingerprint"] != first.record["fingerprint"]


def test_a_target_that_cannot_take_a_history_gives_an_error(project, server):
    project.write("bot.py", "def answer(prompt): return prompt")
    project.write(
        "eval_a.yaml",
        f"""
        models: [python:bot:answer, keeps]
        targets:
          keeps: {{type: http, url: "{server.url}", body: {{q: "{{{{prompt}}}}", id: "{{{{conversation_id}}}}"}}}}
        cases:
          - {{history: [{{role: user, content: Hi}}, {{role: assistant, content: Hello}}], prompt: Bye}}
        """,
    )
    result = project.run(model=None)
    assert [record["outcome"] for record in result.records] == ["ERROR", "ERROR"]
    assert "the bot keeps its own chat" in result.text and "cannot take earlier turns" in result.text
    assert not server.calls


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("history: [{role: system, content: Hi}]", "as `system` instead"),
        ("history: [{role: user}]", "message 1 is empty"),
        ("history: [{role: tool, content: x}]", "needs a `tool_call_id`"),
        ("history: [{role: user, content: Hi}], user: {goal: Buy}", "not both"),
    ],
)
def test_a_history_that_cannot_be_sent_is_refused_with_its_line(tmp_path, keys, message):
    (tmp_path / "a.yaml").write_text(f"cases:\n- {{prompt: Hi, {keys}}}")
    with pytest.raises(SetupError, match=f"a.yaml:2: .*{message}"):
        load(tmp_path / "a.yaml")
