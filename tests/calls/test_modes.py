"""Tests for what applies to every target: modes, comparisons, conversations, tools and images."""

import csv
import json

import PIL.Image
import pytest

from tests.support.project import turn_of
from tests.support.scripted import Raw, completion

TWO_BOTS = """
    models: [First, Second]
    targets:
      First:
        type: direct
        model: first
        params: {temperature: 0}
        modes: {Thinking: {params: {effort: high}}, Weather: {model: first-weather}}
      Second:
        type: direct
        model: second
        compare_only: true
        modes: {Search: {}, Research: {model: second-deep}}
        mode_from: {First: {Thinking: Research, "*": Search}}
"""


@pytest.fixture
def two_bots(project, server):
    project.write("llmeval.yaml", TWO_BOTS)
    server.script = lambda call: f"{call.model} on {call.prompt}"


@pytest.fixture
def remembering(server):
    server.script = lambda call: "+".join(m["content"] for m in call.messages if m["role"] == "user")


@pytest.mark.parametrize("column", ["Mode", "First Mode"])
def test_filled_mode_cell_overrides_an_inferred_mode_and_the_sheet_says_which_was_used(project, two_bots, column):
    rows = [["a", "thinking", ""], ["b", "Weather", ""], ["c", "Thinking", "Search"], ["d", "", ""]]
    project.csv("eval_modes.csv", ["Prompt", column, "Second Mode"], *rows)
    project.run(model=None)
    with (project.out / "eval_modes.results.csv").open(encoding="utf-8-sig", newline="") as file:
        filled = list(csv.DictReader(file))
    assert [row["Second Mode"] for row in filled] == ["Research", "Search", "Search", "Search"]
    assert [row["Second Output"] for row in filled] == ["second-deep on a", "second on b", "second on c", "second on d"]
    assert [row["First Output"] for row in filled] == ["first on a", "first-weather on b", "first on c", "first on d"]


def test_mode_settings_apply_only_to_their_row(project, server, two_bots):
    project.csv("eval_modes.csv", ["Prompt", "Mode"], ["a", "Thinking"], ["b", ""])
    project.run(model="First")
    sent = {call.prompt: (call.body["temperature"], call.body.get("effort")) for call in server.calls}
    assert sent == {"a": (0, "high"), "b": (0, None)}


def test_unknown_mode_is_an_error_and_makes_no_call(project, server, two_bots):
    project.csv("eval_modes.csv", ["Prompt", "Mode"], ["a", "Wether"])
    result = project.run(model="First")
    assert (result.record["outcome"], server.calls) == ("ERROR", [])
    assert "Did you mean `Weather`?" in result.record["reason"]


def test_a_comparison_is_recorded_and_never_judged(project, two_bots):
    project.csv("eval_rows.csv", ["Prompt", "Expected Keywords"], ["a", "first"])
    result = project.run(model=None)
    assert {record["model"]: record["outcome"] for record in result.records} == {"First": "PASS", "Second": "RECORDED"}
    assert result.ret == 0


@pytest.mark.parametrize("compare", [True, False])
def test_a_rubric_can_show_the_judge_the_comparison(project, server, two_bots, compare):
    def script(call):
        return json.dumps({"reason": "", "pass": "first on" in call.prompt}) if call.model == "judge" else answer(call)

    answer, server.script = server.script, script
    case = {"prompt": "tea", "expect": {"rubric": {"text": "Is as good as the other.", "compare": compare}}}
    project.write("eval_rubric.yaml", json.dumps({"judge_controls": "off", "cases": [case]}))
    project.run("--llm-judge=direct:judge", model=None)
    (judged,) = [call.prompt for call in server.calls if call.model == "judge" and "first on tea" in call.prompt]
    assert ("second on tea" in judged) == compare
    assert [call.model for call in server.calls].count("second") == 1


def test_a_check_on_an_earlier_turn_counts(project, remembering):
    turns = [{"prompt": "a", "expect": {"equals": "z"}}, {"prompt": "b", "expect": {"equals": "a+b"}}]
    project.write("eval_turns.yaml", json.dumps({"cases": [{"turns": turns}]}))
    record = project.run().record
    assert (record["outcome"], turn_of(record)["reply"]) == ("FAIL", "a+b")


@pytest.fixture
def conversations(project, remembering):
    rows = [["r1", "x", "a"], ["r2", "y", "b"], ["r3", "x", "c"], ["r4", "", "d"], ["r5", "x", "e"]]
    project.csv("eval_talk.csv", ["ID", "Conversation", "Prompt"], *rows)


def test_rows_share_their_own_conversation_and_each_is_asked_once(project, server, conversations):
    assert [turn_of(record)["reply"] for record in project.run().records] == ["a", "b", "a+c", "d", "a+c+e"]
    assert sorted(server.prompts) == list("abcde")


def test_a_later_row_alone_still_plays_the_earlier_ones(project, server, conversations):
    assert turn_of(project.run("-k", "r3").record)["reply"] == "a+c"
    assert server.prompts == ["a", "c"]


def test_rows_after_a_failed_turn_of_their_conversation_are_not_asked(project, server, conversations):
    server.script = lambda call: Raw(400) if call.prompt == "c" else "fine"
    result = project.run()
    assert [name for name, outcome in result.outcomes.items() if outcome == "ERROR"] == ["r3", "r5"]
    assert "e" not in server.prompts


def test_a_python_chat_keeps_its_own_history(project, remembering):
    test = """
        def test_chat(llm):
            one, other = llm.chat(), llm.chat()
            assert [one("a").text, other("b").text, one("c").text, llm("d").text] == ["a", "b", "a+c", "d"]
    """
    project.write("test_chat.py", test)
    project.run().assert_outcomes(passed=1)


def test_tool_call_checks_the_name_and_the_given_arguments(project, server):
    function = {"name": "weather", "arguments": '{"city": "Oslo", "days": 1}'}
    server.script = lambda call: completion(None, tool_calls=[{"id": "1", "type": "function", "function": function}])
    wanted = {
        "name": "weather",
        "some": {"name": "weather", "arguments": {"city": "Oslo"}},
        "other": "search",
        "value": {"name": "weather", "arguments": {"city": "Rome"}},
        "type": {"name": "weather", "arguments": {"days": True}},
    }
    tools = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]
    cases = [{"id": name, "prompt": "Oslo?", "expect": {"tool_call": value}} for name, value in wanted.items()]
    project.write("eval_tools.yaml", json.dumps({"tools": tools, "cases": cases}))
    assert list(project.run().outcomes.values()) == ["PASS", "PASS", "FAIL", "FAIL", "FAIL"]
    assert server.calls[0].body["tools"] == tools


def test_an_image_goes_with_the_prompt(project, server):
    PIL.Image.new("RGB", (4, 4)).save(project.path / "dot.png")
    project.csv("eval_image.csv", ["Prompt", "Image"], ["What is it?", "dot.png"])
    project.run()
    assert server.calls[0].messages[0]["content"][1]["image_url"]["url"].startswith("data:image/png;base64,")


@pytest.mark.parametrize(
    ("extra", "need"),
    [
        ({"system": "Be brief."}, "a system prompt"),
        ({"image": "dot.png"}, "an image"),
        ({"tools": [{"type": "function", "function": {"name": "weather"}}]}, "tools"),
    ],
)
def test_a_target_says_what_it_cannot_take(project, extra, need):
    PIL.Image.new("RGB", (4, 4)).save(project.path / "dot.png")
    project.write("plain_bot.py", "def answer(prompt):\n    return prompt\n")
    project.write("eval_extra.yaml", json.dumps({"cases": [{"prompt": "hi", **extra}]}))
    record = project.run(model="python:plain_bot:answer").record
    assert record["outcome"] == "ERROR"
    assert f"cannot take {need}" in record["reason"]
