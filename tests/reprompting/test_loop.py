"""The `reprompt:` key, and the `reprompt` fixture."""

import json

import pytest

from tests.support.project import turn_of
from tests.support.scripted import Raw

SHORT = """
    cases:
      - id: short
        prompt: Describe a bicycle.
        reprompt: {max_iterations: 3}
        expect: {words: {max: 3}, keywords: [wheels]}
"""


def test_pass_after_reprompting_is_distinguished_from_a_first_try_pass(project, server):
    server.in_turn("It has two round wheels", "Two wheels")
    project.write("eval_bike.yaml", SHORT)
    record = project.run().record
    turn = turn_of(record)
    assert (record["outcome"], record["reason"], record["usage"]["calls"]) == ("PASS", "passed after reprompting", 2)
    assert (turn["prompt"], turn["reply"]) == ("Describe a bicycle.", "Two wheels")
    loop = turn["reprompt"]
    assert (loop["stop_reason"], loop["best"], loop["first_try_passed"]) == ("all_instructions_adhered", 2, False)
    assert [step["violations"] for step in loop["steps"]] == [["words: 5 words; expected at most 3"], []]
    assert [step["prompt"] for step in loop["steps"]] == server.prompts
    for part in ("Describe a bicycle.", "It has two round wheels", "at most 3 words", "5 words", '"wheels"'):
        assert part in server.prompts[1]

    record = project.run().record
    assert (record["reason"], turn_of(record)["reprompt"]["summary"]) == ("", "passed at the first try")


def test_the_best_reply_is_kept_and_not_the_last(project, server):
    server.in_turn("It is a red machine", "It has two round wheels", "It is a blue machine")
    project.write("eval_bike.yaml", SHORT)
    result = project.run()
    turn = turn_of(result.record)
    assert (result.record["outcome"], turn["reply"]) == ("FAIL", "It has two round wheels")
    assert [check["outcome"] for check in turn["checks"]] == ["FAIL", "PASS"]
    result.stdout.fnmatch_lines(["*reprompt: still failing after 3 iterations (max_iterations_reached)*"])


def test_a_later_outage_is_an_error_that_keeps_the_reply(project, server):
    server.in_turn("It has two round wheels", Raw(400))
    project.write("eval_bike.yaml", SHORT + "        xfail: wordy\n")
    result = project.run()
    turn = turn_of(result.record)
    assert (result.record["outcome"], turn["reply"]) == ("ERROR", "It has two round wheels")
    assert "iteration 2 failed" in turn["reprompt"]["error"]
    assert list(result.junit_kinds.values()) == ["error"]


@pytest.mark.parametrize("good_verdicts", [0, 1])
def test_a_judge_that_fails_ends_the_loop_in_an_error(project, server, good_verdicts):
    verdicts = ['{"reason": "rude", "pass": false}'] * good_verdicts
    replies = ["first", "second"]
    server.script = lambda call: replies.pop(0) if call.model == "bot" else verdicts.pop() if verdicts else Raw(400)
    project.write("eval_a.yaml", "judge_controls: 'off'\ncases: [{prompt: Hi, reprompt: true, expect: {rubric: Kind}}]")
    record = project.run("--llm-judge=direct:judge").record
    assert (record["outcome"], turn_of(record)["reply"]) == ("ERROR", "first")
    assert (record["usage"]["calls"], record["judge_usage"]["calls"]) == (1 + good_verdicts, good_verdicts)


@pytest.mark.parametrize(
    "expect",
    [
        {"answer": "4217"},
        {"equals": "4217"},
        {"number": 4217},
        {"label": "4217"},
        {"mentions": ["it is 4217"]},
        {"tool_call": {"name": "add", "arguments": {"a": 4217}}},
        {"not": {"not": {"equals": "4217"}}},
        {"grounded": True},
        {"rubric": "Agrees with the evidence"},
    ],
    ids=lambda expect: next(iter(expect)),
)
def test_feedback_never_reveals_the_answer(project, server, expect):
    server.script = lambda call: "It is 7" if call.model == "bot" else '{"reason": "not 4217", "pass": false}'
    case = {"prompt": "How many?", "evidence": "There are 4217.", "expect": expect}
    suite = {"reprompt": True, "judge_controls": "off", "labels": ["4217", "7"], "cases": [case]}
    project.write("eval_sum.yaml", json.dumps(suite))
    assert project.run("--llm-judge=direct:judge").record["outcome"] == "FAIL"
    _, second = (call.prompt for call in server.calls if call.model == "bot")
    assert "4217" not in second


def test_suite_turns_reprompting_on_and_a_case_can_turn_it_off(project, server):
    suite = """
        reprompt: true
        cases:
          - {id: a, prompt: one, expect: {equals: x}}
          - {id: b, prompt: two, expect: {equals: x}, reprompt: false}
          - {id: c, prompt: three}
    """
    project.write("eval_all.yaml", suite)
    assert {r["case_id"]: r["usage"]["calls"] for r in project.run().records} == {"a": 2, "b": 1, "c": 1}


@pytest.mark.parametrize("value", ["{max_iterations: 0}", "{max_iteration: 3}", "{latency_limit_ms: 0}", "often"])
def test_bad_reprompt_setting_is_refused_before_any_call(project, server, value):
    project.write("eval_bad.yaml", f"cases: [{{prompt: Hi, expect: {{equals: x}}, reprompt: {value}}}]")
    result = project.run()
    assert (result.ret, server.calls) == (2, [])
    assert "eval_bad.yaml:1" in result.text


def test_later_turns_see_only_the_best_reply(project, server):
    server.in_turn("red", "green", "still green")
    suite = """
        reprompt: true
        cases:
          - turns:
              - {prompt: Pick a colour., expect: {forbidden: [red]}}
              - {prompt: And now?}
    """
    project.write("eval_chat.yaml", suite)
    assert project.run().record["outcome"] == "PASS"
    assert [message["content"] for message in server.calls[2].messages] == ["Pick a colour.", "green", "And now?"]


def test_each_iteration_is_cached_separately_and_replays(project, server):
    server.in_turn("a b c d", "a b c d", "a b c d", "wheels")
    project.write("eval_bike.yaml", SHORT.replace("max_iterations: 3", "max_iterations: 4"))
    assert project.run("--llm-cache=reuse").record["outcome"] == "PASS"
    record = project.run("--llm-cache=replay").record
    assert (record["outcome"], record["usage"]["reused"], len(server.calls)) == ("PASS", 4, 4)


def test_a_cost_limit_counts_every_iteration(project, server):
    server.in_turn("no", "yes")
    suite = """
        targets: {bot: {type: direct, model: bot, price: {input: 100000, output: 0}}}
        cases: [{prompt: Hi, reprompt: true, expect: {equals: "yes", max_cost: 1.5}}]
    """
    project.write("eval_cost.yaml", suite)
    record = project.run(model="bot").record
    assert (record["outcome"], record["usage"]["cost"]) == ("FAIL", 2)


def test_the_summary_counts_each_kind_of_pass(project, server):
    server.script = lambda call: "ok" if call.prompt == "easy" or "hmm-later" in call.prompt else f"hmm-{call.prompt}"
    cases = [{"prompt": prompt} for prompt in ("easy", "later", "never")]
    project.write("eval_three.yaml", json.dumps({"reprompt": True, "expect": {"equals": "ok"}, "cases": cases}))
    assert "bot: 1 passed at the first try, 1 passed only after reprompting, 1 still failing." in project.run().text


FIXTURE = """
    def test_repair(llm, reprompt):
        result = reprompt(llm, "Describe a bicycle.", expect={"words": {"max": 2}}, max_iterations=3, system="Sell.")
        assert result.passed, result.summary
        assert (result.best_response, result.stop_reason) == ("Two wheels", "all_instructions_adhered")
        assert not result.first_try_passed
        assert [entry["violation_count"] for entry in result.telemetry] == [1, 1, 0]
"""


def test_the_fixture_repairs_a_reply(project, server):
    server.in_turn("It has two wheels", "It has wheels", "Two wheels")
    project.write("test_bike.py", FIXTURE)
    record = project.run().record
    assert (record["outcome"], record["usage"]["calls"], turn_of(record)["reprompt"]["best"]) == ("PASS", 3, 3)
    assert {call.messages[0]["content"] for call in server.calls} == {"Sell."}


@pytest.mark.parametrize(("later", "outcome"), [("Still far too long", "FAIL"), (Raw(400), "ERROR")])
def test_the_fixture_keeps_the_best_reply_when_it_cannot_repair(project, server, later, outcome):
    server.in_turn("It has two wheels", later)
    project.write("test_bike.py", FIXTURE)
    record = project.run().record
    assert (record["outcome"], turn_of(record)["reply"]) == (outcome, "It has two wheels")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "has nothing to check"),
        ("instructions=['Rhyme.']", 'nothing can check "Rhyme."'),
        ("expect={'word': 3}", "Did you mean `words`?"),
        ("expect='toxicity'", "must be a mapping"),
        ("expect={'words': 3}, max_iterations=0", "at least 1"),
    ],
)
def test_reprompt_fixture_refuses_invalid_arguments(project, server, arguments, message):
    project.write("test_bad.py", f"def test_it(llm, reprompt):\n    reprompt(llm, 'Hi', {arguments})")
    record = project.run().record
    assert (record["outcome"], server.calls) == ("ERROR", [])
    assert message in record["reason"]


def test_feedback_lists_the_alternatives_of_a_keyword(project, server):
    server.in_turn("It rolls", "Two tyres")
    project.write("eval_bike.yaml", SHORT.replace("[wheels]", "[two, [wheel*, tyres]]"))
    assert project.run().record["outcome"] == "PASS"
    assert 'Use the words "two", "wheel" or "tyres".' in server.prompts[1]
