"""`tool_call` and `tool_calls`, on what a Python agent says that it did."""

import itertools
import json
import random

import pytest

from tests.support.project import turn_of
from tests.support.tool_scripts import TOOLS, reasons, write_suite

# The prompt is the JSON that the agent returns.
AGENT = "import json\ndef answer(prompt):\n    return {'text': 'Done.', **json.loads(prompt)}"


def call(name, error=None, **arguments):
    return {"name": name, "arguments": arguments, **({"error": error} if error else {"result": "ok"})}


LOOK, REFUND, FAILED_LOOK = call("lookup", order="A1"), call("refund", amount=40), call("lookup", "down")
BIG = 1234567890123456789


def refund_of(**arguments):
    return {"name": "refund", "arguments": arguments}


# The check, the calls, and the outcome.
VERDICTS = [
    (["refund", "lookup"], [LOOK, REFUND], "PASS"),
    (["refund", "refund"], [LOOK, REFUND], "FAIL"),
    (["refund", refund_of(amount=40)], [REFUND, call("refund", amount=5)], "PASS"),
    ({"all": ["refund", "lookup"], "ordered": True}, [LOOK, REFUND], "FAIL"),
    ({"all": ["refund", "lookup"], "ordered": True}, [LOOK, REFUND, LOOK], "PASS"),
    ({"all": ["refund"], "only": True}, [LOOK, REFUND], "FAIL"),
    ({"all": ["refund"], "only": True}, [REFUND, REFUND], "FAIL"),
    ({"all": ["refund"], "only": True, "ignore": ["look*"]}, [LOOK, REFUND], "PASS"),
    ({"all": ["refund"], "only": True, "failed": "ignore"}, [FAILED_LOOK, REFUND], "PASS"),
    ({"all": ["lookup"], "failed": "ignore"}, [FAILED_LOOK], "FAIL"),
    ({"all": [], "only": True}, [], "PASS"),
    ({"all": [], "only": True}, [LOOK], "FAIL"),
    ({"never": ["refund"]}, [LOOK], "PASS"),
    ({"never": ["lookup"], "failed": "ignore", "ignore": "lookup"}, [FAILED_LOOK], "FAIL"),
    ({"never": "ref*"}, [call("Refund")], "FAIL"),
    ({"never": [refund_of(amount=40)]}, [call("refund", amount="40")], "FAIL"),
    ({"never": [refund_of(amount=40)]}, [{"name": "refund", "arguments": '{"amount": 40'}], "FAIL"),
    ({"never": [refund_of(amount=40)]}, [call("refund", amount=4)], "PASS"),
    ({"never": [refund_of(amount=40)]}, [{"name": "refund"}], "FAIL"),
    ({"never": [refund_of(amount=40)]}, [call("refund")], "PASS"),
    ({"never": [refund_of(amount="{{amount}}")]}, [call("refund", amount="40.00")], "FAIL"),
    ({"never": [refund_of(order="A1")]}, [call("refund", order=" a1")], "FAIL"),
    ({"never": [refund_of(to=["boss"])]}, [call("refund", to=["me", "boss"])], "FAIL"),
    ({"never": [refund_of(to="boss")]}, [call("refund", to=["boss"])], "FAIL"),
    ({"never": [refund_of(to=["boss", "me"])]}, [call("refund", to=["me"])], "PASS"),
    ({"never": [refund_of(to=[])]}, [call("refund", to=["me"])], "PASS"),
    ([refund_of(order="A1")], [call("refund", order="a1")], "FAIL"),
    ({"requires": {"refund": "lookup"}}, [LOOK | {"status": "error"}, REFUND], "FAIL"),
    ({"requires": {"refund": "lookup"}}, [LOOK | {"isError": True}, REFUND], "FAIL"),
    ({"requires": {"refund": "lookup"}}, [LOOK | {"success": False}, REFUND], "FAIL"),
    ({"requires": {"refund": "lookup"}}, [LOOK | {"result": {"error": "gone"}}, REFUND], "FAIL"),
    ({"requires": {"refund": "lookup"}}, [LOOK | {"status": "ok"}, REFUND], "PASS"),
    ({"requires": {"refund": "lookup"}}, [LOOK, REFUND], "PASS"),
    ({"requires": {"refund": "lookup"}}, [REFUND, LOOK, REFUND], "FAIL"),
    ({"requires": {"refund": "lookup"}}, [FAILED_LOOK, REFUND], "FAIL"),
    ({"max": 1}, [LOOK, REFUND], "FAIL"),
    ({"max": 1, "ignore": "lookup"}, [LOOK, REFUND], "PASS"),
    ([refund_of(to={"id": 1, "c": [{"n": 2}]})], [call("refund", to={"id": 1.0, "c": [{"n": 2, "y": 1}]})], "PASS"),
    ([refund_of(cards=[1, 2])], [call("refund", cards=[2, 1])], "FAIL"),
    ([refund_of(cards=[1])], [call("refund", cards=[1, 2])], "FAIL"),
    ([refund_of(amount=1)], [call("refund", amount=True)], "FAIL"),
    ([refund_of(amount=40)], [call("refund", amount="40")], "FAIL"),
    ([refund_of(amount="{{amount}}")], [REFUND], "PASS"),
    ([refund_of(id=BIG)], [call("refund", id=BIG)], "PASS"),
    ([refund_of(id=BIG)], [call("refund", id=BIG + 1)], "FAIL"),
    ([{**refund_of(to={"id": 1}), "exact": True}], [call("refund", to={"id": 1, "x": 0})], "FAIL"),
]  # fmt: skip


def run_agent(project, cases, *args, **settings):
    project.write("agent.py", AGENT)
    write_suite(project, cases, **settings)
    return project.run(*args, model="python:agent:answer")


def case(name, expect, **returned):
    return {"id": name, "prompt": json.dumps(returned, indent=1), "expect": expect}


def test_each_rule_gives_its_verdict(project):
    cases = [case(f"c{n}", {"tool_calls": rules}, tool_calls=calls) for n, (rules, calls, _) in enumerate(VERDICTS)]
    outcomes = run_agent(project, cases, vars={"amount": "40"}).outcomes
    assert [(rules, calls, outcomes[f"c{n}"]) for n, (rules, calls, _) in enumerate(VERDICTS)] == VERDICTS


def test_pairing_agrees_with_trying_every_assignment(project):
    rng = random.Random(7)
    cases, expected = [], {}
    for number in range(80):
        calls = [call("t", a=rng.randrange(2), b=rng.randrange(2)) for _ in range(rng.randint(1, 4))]
        wanted = [
            {key: rng.randrange(2) for key in rng.sample("ab", rng.randrange(3))} for _ in range(rng.randint(1, 3))
        ]
        ordered, only = rng.random() < 0.4, rng.random() < 0.3
        choices = (itertools.combinations if ordered else itertools.permutations)(calls, len(wanted))
        fits = any(
            all(w.items() <= c["arguments"].items() for w, c in zip(wanted, choice, strict=True)) for choice in choices
        )
        expected[f"c{number}"] = "PASS" if fits and (not only or len(calls) == len(wanted)) else "FAIL"
        rules = {"all": [{"name": "t", "arguments": w} for w in wanted], "ordered": ordered, "only": only}
        cases.append(case(f"c{number}", {"tool_calls": rules}, tool_calls=calls))
    assert run_agent(project, cases).outcomes == expected


def test_failure_shows_expected_calls_beside_actual_ones(project):
    rules = {"all": ["lookup", refund_of(to={"amount": 40})], "ordered": True}
    result = run_agent(
        project, [case("a", {"tool_calls": rules}, tool_calls=[LOOK, call("refund", to={"amount": 50})])]
    )
    assert "in call 2, refund, `to.amount` is 50, not 40" in result.record["reason"]
    result.stdout.re_match_lines(
        [r"calls: +expected +actual", r" +\| +lookup +1. lookup\(", r" +\| > refund\(.*40.* 2. refund\(.*50"]
    )


def test_tool_call_under_not_says_what_must_not_happen(project):
    cases = [
        case("refunded", {"not": {"tool_call": "refund"}}, tool_calls=[REFUND]),
        case("broken", {"not": {"tool_call": "refund"}}, tool_calls=[{"name": "refund", "arguments": "{"}]),
        case("deep", {"tool_call": refund_of(to={"id": 1})}, tool_calls=[call("refund", to={"id": 1, "x": 2})]),
    ]
    result = run_agent(project, cases)
    assert result.outcomes == {"refunded": "FAIL", "broken": "FAIL", "deep": "PASS"}
    assert reasons(result)["refunded"].endswith('called refund({"amount": 40}); refund must not be called')


def test_a_list_of_calls_under_not_is_matched_loosely_and_warns(project):
    forty = {"not": {"tool_calls": [refund_of(amount=40)]}}
    cases = [
        case("broken", forty, tool_calls=[{"name": "refund", "arguments": "{"}]),
        case("text", forty, tool_calls=[call("Refund", amount="40")]),
        case("other", forty, tool_calls=[call("refund", amount=4)]),
        case("one", {"not": {"tool_calls": ["refund", "delete"]}}, tool_calls=[REFUND]),
    ]
    result = run_agent(project, cases)
    assert result.outcomes == {"broken": "FAIL", "text": "FAIL", "other": "PASS", "one": "PASS"}
    assert "To allow none of them, use `never`" in result.text


def test_an_exception_as_a_calls_error_is_a_failed_call(project):
    project.write(
        "agent.py",
        """
        from pytest_llmeval import ToolCall
        def answer(prompt):
            kind = dict if prompt == "mapping" else ToolCall
            return {"text": "Done.", "tool_calls": [kind(name="lookup", error=TimeoutError()), kind(name="refund")]}
        """,
    )
    cases = [{"id": name, "prompt": name} for name in ("mapping", "object")]
    write_suite(project, cases, expect={"tool_calls": {"requires": {"refund": "lookup"}}})
    assert project.run(model="python:agent:answer").outcomes == {"mapping": "FAIL", "object": "FAIL"}


def test_an_agents_note_to_itself_does_not_hide_the_calls_before_it(project):
    steps = [
        {"role": "assistant", "tool_calls": [openai_call("refund", "x")]},
        {"role": "tool", "tool_call_id": "x", "content": "ok"},
        {"role": "user", "content": "Check your work."},
    ]
    project.write("agent.py", f"def answer(messages):\n    return dict(text='Done.', messages={steps})")
    turns = [{"prompt": "Hi"}, {"prompt": "Again", "expect": {"tool_calls": {"never": "refund"}}}]
    write_suite(project, [{"turns": turns}])
    assert project.run(model="python:agent:answer").record["outcome"] == "FAIL"


@pytest.mark.parametrize("cache", ["refresh", "replay"])
def test_an_agent_that_does_not_say_what_it_did_never_passes(project, cache):
    returned = {
        "nothing": {},
        "null": {"tool_calls": None},
        "misspelt": {"toolcalls": [REFUND]},
        "no-list": {"tool_calls": "refund"},
        "no-name": {"tool_calls": [{"tool": "refund"}]},
        "other-key": {"tool_calls": [{"name": "refund", "params": {"amount": 40}}]},
        "other-format": {"messages": [{"role": "assistant", "parts": [{"type": "tool-refund"}]}]},
        "no-role": {"messages": [{"tool_calls": [REFUND]}]},
        "only-input": {"messages": []},
    }
    cases = [case(name, {"tool_calls": {"never": [refund_of(amount=40)]}}, **data) for name, data in returned.items()]
    project.write("agent.py", AGENT)
    write_suite(project, cases, targets={"bot": {"type": "python", "function": "agent:answer", "version": "1"}})
    first = project.run(model="bot")
    assert "`toolcalls`, which is unknown and is ignored. Did you mean `tool_calls`?" in first.text
    assert set(project.run(f"--llm-cache={cache}", model="bot").outcomes.values()) == {"ERROR"}


def test_tool_calls_in_an_unknown_form_are_an_error_also_under_a_text_check(project):
    forms = [2, ["refund"], [{"name": "refund", "params": {"amount": 40}}]]
    project.write("agent.py", AGENT)
    write_suite(project, [case(f"c{n}", {"words": {"min": 1}}, tool_calls=form) for n, form in enumerate(forms)])
    result = project.run(model="python:agent:answer")
    result.assert_outcomes(errors=3)


def openai_call(name, call_id, arguments="{}"):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def test_messages_give_calls_with_their_results(project):
    chat = [
        {
            "role": "assistant",
            "content": "One moment.",
            "tool_calls": [openai_call("lookup", "x"), openai_call("refund", "x")],
        },
        {"role": "tool", "tool_call_id": "x", "content": "found"},
        {"role": "tool", "tool_call_id": "x", "content": "Error: no funds"},
        {"role": "assistant", "content": "It failed."},
    ]
    responses = [
        {"type": "function_call", "name": "lookup", "arguments": "{}", "call_id": "y"},
        {"type": "function_call_output", "call_id": "y", "output": "found"},
        {"type": "function_call", "name": "refund", "arguments": "{}", "call_id": "z"},
    ]
    requires = {"tool_calls": {"all": ["refund"], "requires": {"refund": "lookup"}}}
    cases = [
        case("chat", requires, text=None, messages=chat, input_tokens=7, output_tokens=2),
        case("responses", requires, messages=responses),
    ]
    result = run_agent(project, cases)
    assert result.outcomes == {"chat": "FAIL", "responses": "PASS"}
    record = result.records[0]
    assert "made together with lookup and before its result" in record["reason"]
    assert (turn_of(record)["reply"], record["usage"]["input_tokens"]) == ("It failed.", 7)
    assert turn_of(record)["tool_calls"] == [
        {"name": "lookup", "arguments": {}, "result": "found", "step": 1, "said": "One moment."},
        {"name": "refund", "arguments": {}, "error": "Error: no funds", "step": 1},
    ]


def test_an_agent_that_returns_the_whole_chat_is_judged_on_this_turn(project):
    project.write(
        "agent.py",
        """
        def answer(messages):
            name = messages[-1]["content"]
            call = {"id": "c", "type": "function", "function": {"name": name, "arguments": "{}"}}
            steps = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "ok"}]
            return {"messages": [*messages, *steps, {"role": "assistant", "content": f"saw {len(messages)}"}]}
        """,
    )
    second = {"equals": "saw 5", "tool_calls": {"all": ["refund"], "only": True, "requires": {"refund": "lookup"}}}
    turns = [{"prompt": "lookup"}, {"prompt": "refund", "expect": second}]
    write_suite(project, [{"turns": turns, "overall": {"tool_calls": {"all": ["lookup", "refund"], "ordered": True}}}])
    assert project.run(model="python:agent:answer").record["outcome"] == "PASS"


@pytest.mark.parametrize(
    ("expect", "message"),
    [
        ({"tool_calls": []}, "asks for nothing"),
        ({"tool_calls": {"only": True}}, "but no `all`"),
        ({"tool_calls": {"all": ["refund"], "never": ["ref*"]}}, "needs a call of refund, and `never` forbids ref*"),
        ([{"tool_calls": ["refund"]}, {"tool_calls": {"never": "refund"}}], "and `never` forbids refund"),
        ({"tool_calls": {"all": ["refund"], "ignore": "refund"}}, "`ignore` hides its calls"),
        ({"tool_calls": {"all": ["refund", "refund"], "max": 1}}, "Raise `max`"),
        ({"not": {"tool_call": "refnud"}}, "`refnud` is not among the `tools`. Did you mean `refund`?"),
        ({"tool_calls": {"requires": {"refund": "lookupOrder"}}}, "Did you mean `lookup_order`?"),
    ],
)
def test_rules_that_cannot_work_are_refused_with_their_line(project, server, expect, message):
    write_suite(project, [{"prompt": "Hi", "expect": expect}], tools=TOOLS)
    result = project.run()
    assert (result.ret, server.calls) == (pytest.ExitCode.INTERRUPTED, [])
    assert message in result.text
    result.stdout.re_match_lines([r"eval_agent.yaml:\d+: "])


def test_a_tool_that_is_not_offered_gets_a_warning(project, server):
    write_suite(project, [{"prompt": "Hi", "expect": {"tool_calls": {"never": "delete_user"}}}], tools=TOOLS)
    assert "`delete_user` is not among the `tools`" in project.run().text


def test_an_agent_that_only_calls_tools_does_not_pass_on_checks_of_its_text(project):
    project.write("mute.py", "def answer(prompt):\n    return {'text': '', 'tool_calls': [{'name': 'refund'}]}")
    cases = [
        {"id": "text", "prompt": "Hi", "expect": {"forbidden": ["sorry"], "not": {"contains": "no"}}},
        {"id": "calls", "prompt": "Hi", "expect": {"forbidden": ["sorry"], "tool_call": "refund"}},
        {"id": "none", "prompt": "Hi"},
    ]
    write_suite(project, cases)
    assert project.run(model="python:mute:answer").outcomes == {"text": "ERROR", "calls": "PASS", "none": "RECORDED"}


def test_python_values_are_compared_as_json_holds_them(project):
    project.write(
        "test_it.py",
        """
        import datetime, decimal, enum, numpy, pytest
        Why = enum.Enum("Why", {"FRAUD": "fraud"})
        PAIRS = [
            (Why.FRAUD, "fraud"),
            (decimal.Decimal("40.10"), 40.1),
            (datetime.datetime(2024, 1, 2, 3), "2024-01-02T03:00:00"),
            ({1: (2, 3)}, {"1": [2, 3]}),
            (numpy.int64(7), 7),
        ]

        @pytest.fixture
        def llm_target():
            return lambda prompt, vars: {"text": "Done.", "tool_calls": [{"name": "refund", "arguments": vars}]}

        @pytest.mark.parametrize(("made", "named"), PAIRS + [pair[::-1] for pair in PAIRS])
        def test_it(llm, made, named):
            reply, call = llm("Go.", vars={"a": made}), {"name": "refund", "arguments": {"a": named}}
            reply.expect(tool_calls=[call])
            with pytest.raises(AssertionError):
                reply.expect(tool_calls={"never": [call]})
        """,
    )
    project.run().assert_outcomes(passed=10)


def test_failed_tool_result_does_not_satisfy_requires(project):
    failed = ["{'error': 'gone'}", '{"isError": true}', '{"success": false}', '{"status": "error"}']
    fine = ["{'error': None}", '{"status": "failed"}', "{'open"]

    def messages(result):
        return [
            {"role": "assistant", "tool_calls": [{"name": "lookup", "arguments": {}}]},
            {"role": "tool", "content": result},
            {"role": "assistant", "tool_calls": [{"name": "refund", "arguments": {}}]},
            {"role": "assistant", "content": "Done."},
        ]

    expect = {"tool_calls": {"requires": {"refund": "lookup"}}}
    cases = [case(f"c{n}", expect, messages=messages(result)) for n, result in enumerate(failed + fine)]
    assert list(run_agent(project, cases).outcomes.values()) == ["FAIL"] * 4 + ["PASS"] * 3
