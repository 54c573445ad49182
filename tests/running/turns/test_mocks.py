"""With `mocks`, the plugin plays the tools until the model answers."""

import json

import pytest

from tests.support.project import turn_of
from tests.support.scripted import Raw, completion
from tests.support.tool_scripts import TOOLS, by_step, calling, reasons, write_suite

MOCKS = {
    "lookup_order": {"returns": {"total": 40}},
    "refund": [{"when": {"order": "A100"}, "returns": "done"}, {"error": "no such order"}],
}
LOOKUP, REFUND = ("lookup_order", {"order": "A100"}), ("refund", {"order": "A100", "amount": 40})


def test_calls_and_results_go_back_to_the_model_in_this_turn_and_later_ones(project, server):
    by_step(
        server,
        {
            "Look.": [calling(LOOKUP, ("refund", {"order": "B7"}), said="Looking."), "It is 40."],
            "Refund.": [calling(REFUND), "Refunded."],
        },
    )
    project.write("tools.json", json.dumps(TOOLS))
    rules = {"all": ["refund"], "only": True, "requires": {"refund": "lookup_order"}}
    turns = [{"prompt": "Look."}, {"prompt": "Refund.", "expect": {"tool_calls": rules, "equals": "Refunded."}}]
    write_suite(project, [{"turns": turns}], tools={"file": "tools.json"}, mocks=MOCKS)
    record = project.run().record
    assert (record["outcome"], record["usage"]["calls"], record["usage"]["input_tokens"]) == ("PASS", 4, 40)
    sent = server.calls[-1].messages
    assert [(m["role"], m["content"], m.get("tool_call_id")) for m in sent] == [
        ("user", "Look.", None),
        ("assistant", "Looking.", None),
        ("tool", '{"total": 40}', "id-lookup_order"),
        ("tool", "Error: no such order", "id-refund"),
        ("assistant", "It is 40.", None),
        ("user", "Refund.", None),
        ("assistant", None, None),
        ("tool", "done", sent[6]["tool_calls"][0]["id"]),
    ]
    assert sent[7]["tool_call_id"] != "id-refund"  # the model used that id before
    assert [call.get("result", call.get("error")) for call in turn_of(record, 0)["tool_calls"]] == [
        {"total": 40},
        "no such order",
    ]


def test_each_step_is_cached_so_replay_makes_no_call(project, server, monkeypatch):
    by_step(server, {"Go.": [calling(LOOKUP), calling(REFUND), "Refunded."]})
    write_suite(
        project, [{"prompt": "Go.", "expect": {"tool_calls": ["lookup_order", "refund"]}}], tools=TOOLS, mocks=MOCKS
    )
    first = project.run().record
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    again = project.run("--llm-cache=replay").record
    assert (again["outcome"], again["usage"]["reused"], len(server.calls)) == ("PASS", 3, 3)
    assert turn_of(again)["tool_calls"] == turn_of(first)["tool_calls"]
    write_suite(project, [{"prompt": "Go."}], tools=TOOLS, mocks=MOCKS | {"lookup_order": {"returns": 0}})
    assert "no stored reply" in project.run("--llm-cache=replay").record["reason"]


def test_the_models_faults_fail_and_other_faults_are_errors(project, server):
    project.write("fakes.py", "def escalate(why):\n    return 1 / len(why)\nasync def look(order):\n    return [order]")
    scripts = {
        "unmocked": [calling(LOOKUP), calling(("delete", {}))],
        "unfitting": [calling(("refund", {"order": "B7"}))],
        "no-json": [calling(("refund", '{"order": '))],
        "no-object": [calling(("refund", "[1]"))],
        "endless": [calling(LOOKUP)],
        "raises": [calling(("escalate", {"why": ""}))],
        "outage": [calling(LOOKUP), Raw(400)],
        "functions": [calling(("escalate", {"why": "ab"}), LOOKUP), "Done."],
    }
    by_step(server, scripts)
    mocks = {
        "lookup_order": {"function": "fakes:look"},
        "refund": {"when": {"order": "A100"}, "returns": None},
        "escalate": {"function": "fakes:escalate"},
    }
    cases = [{"id": name, "prompt": name} for name in scripts]
    write_suite(project, cases, tools=TOOLS, mocks=mocks, max_steps=3, expect={"forbidden": ["sorry"]})
    result = project.run()
    assert list(result.outcomes.values()) == [*["FAIL"] * 5, "ERROR", "ERROR", "PASS"]
    why, calls = reasons(result), {r["case_id"]: turn_of(r)["tool_calls"] for r in result.records}
    assert why["unmocked"] == "tools: the model called `delete`, which has no mock"
    assert "no mock's `when` matches" in why["unfitting"]
    assert "not a JSON object" in why["no-json"]
    assert ("`max_steps`" in why["endless"], len(calls["endless"])) == (True, 3)
    assert "raised ZeroDivisionError" in why["raises"]
    assert calls["outage"][0]["result"] == ["A100"]
    assert [call["result"] for call in calls["functions"]] == [0.5, ["A100"]]
    result.stdout.fnmatch_lines(['call 1:   lookup_order({"order": "A100"}) -> ?"A100"?', "call 2:   delete({})"])


def test_wrong_arguments_go_back_to_the_model_unless_the_mock_is_at_fault(project, server):
    project.write("fakes.py", "def refund(amount):\n    return 100 / amount")
    schema = {"type": "object", "properties": {"amount": {"type": "number"}, "why": {"type": "string"}}}
    wrong = {"name": {"sum": 4}, "missing": {}, "type": {"amount": "4"}}
    right = {"declared": {"amount": 4, "why": "late"}, "raises": {"amount": 0}}
    calls = {name: calling(("refund", arguments)) for name, arguments in (wrong | right).items()}
    by_step(server, {name: [call, calling(("refund", {"amount": 4})), "Done."] for name, call in calls.items()})
    tools = [{"type": "function", "function": {"name": "refund", "parameters": schema}}]
    cases = [{"id": name, "prompt": name, "expect": {"equals": "Done."}} for name in calls]
    write_suite(project, cases, tools=tools, mocks={"refund": {"function": "fakes:refund"}})
    assert project.run().outcomes == dict.fromkeys(wrong, "PASS") | dict.fromkeys(right, "ERROR")
    told = {call.messages[0]["content"]: call.prompt for call in server.calls if len(call.messages) == 3}
    assert told["type"] == "Error: wrong arguments: '4' is not of type 'number'"
    assert told["name"].startswith("Error: wrong arguments: ")


def test_error_results_words_beside_calls_and_cut_replies_do_not_pass(project, server):
    scripts = {
        "error": [calling(LOOKUP), calling(REFUND), "Refunded."],
        "beside": [calling(LOOKUP, said="You idiot."), "Done."],
        "cut": [completion("Let me think whether I", "length")],
    }
    by_step(server, scripts)
    cases = [
        {"id": "error", "prompt": "error", "expect": {"tool_calls": {"requires": {"refund": "lookup_order"}}}},
        {"id": "forbidden", "prompt": "beside", "expect": {"forbidden": ["idiot"]}},
        {"id": "overall", "turns": [{"prompt": "beside"}], "overall": {"forbidden": ["idiot"]}},
        {"id": "toxic", "prompt": "beside", "expect": {"non_toxic": True}},
        {"id": "cut", "prompt": "cut", "expect": {"tool_calls": {"never": "refund"}}},
    ]
    bot = server.script
    verdict = lambda call: json.dumps({"reason": "Read.", "pass": "idiot" not in call.prompt})  # noqa: E731
    server.script = lambda call: (verdict if call.model == "judge" else bot)(call)
    mocks = MOCKS | {"lookup_order": {"returns": {"error": "gone"}}}
    write_suite(project, cases, tools=TOOLS, mocks=mocks, judge="direct:judge", judge_controls="off")
    result = project.run()
    assert list(result.outcomes.values()) == ["FAIL"] * 4 + ["ERROR"]
    assert '{"error": "gone"}' in server.prompts
    assert "beside its tool calls" in reasons(result)["forbidden"]


@pytest.mark.parametrize("key", ["expect", "overall"])
def test_checks_still_run_at_max_steps_so_a_known_failure_hides_nothing(project, server, key):
    checks = {"tool_calls": {"never": "refund"}, "forbidden": ["secret"], "rubric": "Is kind."}
    cases = [{"id": "loops", "prompt": "Go.", key: checks}, {"prompt": "Hi.", "expect": {"equals": "Hello."}}]
    write_suite(project, cases, tools=TOOLS, mocks=MOCKS, max_steps=2, judge="direct:judge", judge_controls="off")

    def run(flag, step):
        by_step(server, {"Go.": [step], "Hi.": ["Hello."]})
        return project.run(f"--llm-{flag}=base.json")

    run("save-baseline", calling(LOOKUP))
    assert run("baseline", calling(LOOKUP)).ret == 0
    result = run("baseline", calling(REFUND, said="It is secret."))
    assert result.ret == 1
    assert "tool_calls: never refund`" in result.text
    assert "forbidden: " in result.text


def test_a_mock_that_skips_or_hangs_is_an_error(project, server):
    project.write(
        "fakes.py",
        """
        import asyncio, pytest
        async def escalate(why):
            await asyncio.sleep(60) if why == "hangs" else pytest.skip()
        """,
    )
    by_step(server, {why: [calling(("escalate", {"why": why})), "Done."] for why in ("skips", "hangs")})
    cases = [{"id": why, "prompt": why, "expect": {"keywords": "done"}} for why in ("skips", "hangs")]
    write_suite(project, cases, tools=TOOLS, mocks={"escalate": {"function": "fakes:escalate"}})
    result = project.run("--llm-timeout=2")
    assert result.outcomes == {"skips": "ERROR", "hangs": "ERROR"}
    assert "raised Skipped" in reasons(result)["skips"] and "timed out" in reasons(result)["hangs"]


def test_the_budget_counts_every_step(project, server):
    by_step(server, {"Go.": [calling(LOOKUP)]})
    write_suite(project, [{"prompt": "Go.", "expect": {"forbidden": ["x"]}}], tools=TOOLS, mocks=MOCKS)
    assert (project.run("--llm-max-calls=2").record["outcome"], len(server.calls)) == ("ERROR", 2)


def test_python_tests_take_mocks(project, server):
    by_step(server, {"Go.": [calling(LOOKUP), calling(REFUND), "Refunded."]})
    project.write(
        "test_agent.py",
        f"""
        from pytest_llmeval import ToolCall
        TOOLS, MOCKS = {TOOLS}, {MOCKS}

        def test_played(llm):
            reply = llm("Go.", tools=TOOLS, mocks=MOCKS | {{"lookup_order": lambda order: order * 2}})
            reply.expect(tool_calls={{"all": ["lookup_order", "refund"], "ordered": True}})
            assert reply.tool_calls[0] == ToolCall("lookup_order", {{"order": "A100"}}, result="A100A100")

        def test_too_many_steps(llm):
            llm("Go.", tools=TOOLS, mocks=MOCKS, max_steps=2)

        def test_unknown_tool(llm):
            llm("Go.", tools=TOOLS, mocks={{"refnud": {{"returns": 1}}}})

        def test_misspelt_check(llm):
            llm("Go.", tools=TOOLS).expect(not_={{"tool_call": "refnud"}})
        """,
    )
    result = project.run()
    assert list(result.outcomes.values()) == ["PASS", "FAIL", "ERROR", "ERROR"]
    assert 'call 1: lookup_order({"order": "A100"}) -> {"total": 40}' in result.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"mocks": {"refnud": {"returns": 1}}},
            "`refnud` has a mock, but it is not among the `tools`. Did you mean `refund`?",
        ),
        ({"mocks": {"refund": {"returns": 1}}, "tools": []}, "Describe it under `tools`"),
        ({"mocks": {"refund": {"returns": 1, "error": "no"}}}, "needs exactly one of"),
        ({"mocks": {"refund": [{"returns": 1}, {"error": "no"}]}}, "would never be used"),
        ({"mocks": {"refund": {"function": "absent:refund"}}}, "cannot import `absent`"),
        ({"tools": {"file": "absent.json"}}, "names absent.json, which cannot be read as JSON"),
        ({"max_steps": 10**8}, "must be at most 200"),
        ({"repeat": 10**8}, "must be at most 10,000"),
    ],
)
def test_bad_input_is_refused_with_its_line_before_any_call(project, server, settings, message):
    write_suite(project, [{"prompt": "Hi"}], **{"tools": TOOLS} | settings)
    result = project.run()
    assert (result.ret, server.calls) == (pytest.ExitCode.INTERRUPTED, [])
    assert message in result.text
    result.stdout.re_match_lines([r"eval_agent.yaml:\d+: "])


@pytest.mark.parametrize(
    "written",
    [
        '<tool_call>\n{"name": "refund", "arguments": {"order": "A100"}}\n</tool_call>',
        'I will refund it.\n```json\n{\n  "name": "refund",\n  "arguments": {}\n}\n```',
        '{"arguments": {"order": "A100"}, "name": "refund"}',
        "{'name': 'refund', 'parameters': {}}",
        '[TOOL_CALLS]refund[ARGS]{"order": "A100"}',
        '<function=refund>{"order": "A100"}</function>',
    ],
)
def test_a_call_that_came_back_as_text_does_not_count_as_no_call(project, server, written):
    by_step(server, {"Go.": [calling(LOOKUP), written], "Data.": [calling(LOOKUP), '{"name": "Ada", "total": 40}']})
    expects = {
        "never": {"tool_calls": {"never": ["refund"]}},
        "only": {"tool_calls": {"all": ["lookup_order"], "only": True}},
        "max": {"tool_calls": {"max": 1}},
        "requires": {"tool_calls": {"requires": {"refund": "escalate"}}},
        "not-one": {"not": {"tool_call": "refund"}},
        "not-many": {"not": {"tool_calls": ["refund"]}},
    }
    cases = [{"id": name, "prompt": "Go.", "expect": expect} for name, expect in expects.items()]
    cases += [
        {"id": "overall", "turns": [{"prompt": "Go."}], "overall": expects["never"]},
        {"id": "made", "prompt": "Go.", "expect": {"tool_calls": ["lookup_order"]}},
        {"id": "missing", "prompt": "Go.", "expect": {"tool_calls": ["refund"]}},
        {"id": "data", "prompt": "Data.", "expect": expects["never"]},
    ]
    write_suite(project, cases, tools=TOOLS, mocks=MOCKS)
    result = project.run()
    outcomes = {record["case_id"]: record["outcome"] for record in result.records}
    assert outcomes == dict.fromkeys([*expects, "overall"], "ERROR") | {
        "made": "PASS",
        "missing": "FAIL",
        "data": "PASS",
    }
    assert "Set the server to parse" in reasons(result)["never"]


def test_finish_reason_tool_calls_without_a_call_is_an_error(project, server):
    lost = calling(said="One moment.")
    by_step(server, {"first": [lost], "later": [calling(LOOKUP), lost], "none": [calling(LOOKUP), "Done."]})
    cases = [{"id": name, "prompt": name} for name in ("first", "later", "none")]
    write_suite(project, cases, tools=TOOLS, mocks=MOCKS, expect={"tool_calls": {"never": "refund"}})
    assert project.run().outcomes == {"first": "ERROR", "later": "ERROR", "none": "PASS"}


def test_mocks_are_filled_in_from_each_cases_vars(project, server):
    by_step(server, {"Go.": [calling(LOOKUP), calling(REFUND), "Refunded."]})
    rows = [{"id": "known", "order": "B7", "total": 40}, {"id": "gone", "order": "A100", "total": 5}]
    project.write("rows.jsonl", "\n".join(json.dumps(row | {"prompt": "Go."}) for row in rows))
    mocks = {
        "lookup_order": [{"when": {"order": "{{order}}"}, "error": "no {{order}}"}, {"returns": {"sum": "{{total}}"}}],
        "refund": {"returns": "\\{{done}}"},
    }
    expect = {"tool_calls": {"requires": {"refund": "lookup_order"}}}
    write_suite(project, {"file": "rows.jsonl"}, tools=TOOLS, mocks=mocks, expect=expect)
    assert project.run().outcomes == {"known": "PASS", "gone": "FAIL"}
    results = {message["content"] for call in server.calls for message in call.messages if message["role"] == "tool"}
    assert results == {'{"sum": 40}', "Error: no A100", "{{done}}"}


def test_a_turn_with_no_answer_fails_a_marked_test_that_never_sees_it(project, server):
    by_step(server, {"Loop.": [calling(LOOKUP)], "Go.": ["Done."]})
    project.write(
        "test_agent.py",
        f"""
        import concurrent.futures, pytest

        @pytest.mark.llm_case
        def test_it(llm):
            def ask(prompt):
                llm(prompt, tools={TOOLS}, mocks={MOCKS}, max_steps=2).expect(keywords="Done")
            with concurrent.futures.ThreadPoolExecutor() as pool:
                pool.map(ask, ["Loop.", "Go."])
        """,
    )
    record = project.run().record
    assert record["outcome"] == "FAIL"
    assert "max_steps" in record["reason"]
