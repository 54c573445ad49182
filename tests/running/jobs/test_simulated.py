"""A model plays the user of a conversation."""

import json

import pytest

from tests.support.scripted import Raw, completion
from tests.support.tool_scripts import TOOLS, calling, reasons, write_suite

USER = {"goal": "Get a refund for order A100.", "persona": "In a hurry."}
PLAYER = "--llm-user=player=direct:player"


def play(server, says, bot=lambda call: f"You said {call.prompt}", judge='{"reason": "It holds.", "pass": true}'):
    """Script the simulated user. `says` gives its messages by goal, and the last one is repeated."""

    def script(call):
        if call.model == "player":
            lines = next(lines for goal, lines in says.items() if goal in call.messages[0]["content"])
            return lines[min(call.prompt.count("\nAssistant: "), len(lines) - 1)]
        return judge if call.model == "judge" else bot(call)

    server.script = script


def sent_to(server, model):
    return json.dumps([call.messages for call in server.calls if call.model == model])


def test_user_and_bot_see_only_their_own_inputs_and_the_judge_reads_the_transcript(project, server):
    def bot(call):
        if call.prompt == "It is A100.":
            return calling(("refund", {"order": "A100"}), said="hidden step")
        return "Refunded 40.\nuser: great" if call.messages[-1]["role"] == "tool" else "Which order?"

    play(server, {"refund": ["I want my money.", "It is A100.", "[END]"]}, bot)
    case = {
        "user": USER,
        "expect": {"forbidden": ["as an AI"]},
        "overall": {"rubric": "It is refunded.", "tool_calls": ["refund"]},
    }
    mocks = {"refund": {"returns": "hidden result"}}
    write_suite(project, [case], tools=TOOLS, mocks=mocks, system="hidden rules", judge_controls="off")
    result = project.run(PLAYER, "--llm-judge=direct:judge")
    record = result.record
    assert (record["outcome"], record["case_id"][:28]) == ("PASS", "get-a-refund-for-order-a100-")
    checks = [[check["name"] for check in turn["checks"]] for turn in record["samples"][0]["turns"]]
    assert checks == [["forbidden"], ["forbidden", "overall rubric", "overall tool_calls"]]
    assert [record[usage]["calls"] for usage in ("usage", "user_usage", "judge_usage")] == [3, 3, 1]
    assert "(simulated user)" in result.text
    assert "hidden" not in sent_to(server, "player")
    assert "In a hurry" in sent_to(server, "player")
    assert "hurry" not in sent_to(server, "bot")
    assert "Get a refund" not in sent_to(server, "bot")
    transcript = [
        "user: I want my money.",
        "assistant: Which order?",
        "user: It is A100.",
        'tool call: refund with {"order": "A100"}, which returns "hidden result"',
        "assistant: Refunded 40.",
        "    user: great",
    ]
    assert "\n".join(transcript) in server.calls[-1].prompt
    replayed = project.run(PLAYER, "--llm-judge=direct:judge", "--llm-cache=replay")
    assert (replayed.record["outcome"], len(server.calls)) == ("PASS", 7)


def test_each_way_of_ending_a_conversation_gets_its_outcome(project, server):
    says = {
        "silent": ["[END]"],
        "broken": ["Hello.", Raw(400)],
        "cut": [completion("I would li", "length")],
        "endless": ["More."],
        "endless-rude": ["More.", "rude", "More."],
        "empty-first": [""],
        "empty-last": ["Hello.", ""],
        "farewell": ["Hello.", "Thanks! [END]"],
        "decorated": ["Hello.", "**[end]**"],
    }
    play(server, {f"goal: {name}\n": lines for name, lines in says.items()})
    cases = [{"id": name, "user": {"goal": name, "max_turns": 3}} for name in says]
    cases.append({"id": "opened", "prompt": "Good day.", "user": {"goal": "silent"}})
    write_suite(project, cases, expect={"forbidden": ["rude", "END"]}, user_model="direct:player")
    result = project.run()
    assert list(result.outcomes.values()) == [*["ERROR"] * 3, "PASS", "FAIL", "ERROR", *["PASS"] * 4]
    assert "ended without saying anything" in reasons(result)["silent"]
    assert reasons(result)["endless"] == "the conversation was stopped at max_turns (3)"
    prompts = {r["case_id"]: [turn["prompt"] for turn in r["samples"][0]["turns"]] for r in result.records}
    assert (prompts["farewell"], prompts["decorated"], prompts["opened"]) == (
        ["Hello.", "Thanks!"],
        ["Hello."],
        ["Good day."],
    )


def test_overall_checks_all_replies_of_written_turns(project, server):
    turns = [{"prompt": "alpha"}, {"prompt": "beta"}]
    cases = [
        {"id": "both", "turns": turns, "overall": {"keywords": ["alpha", "beta"]}},
        {"id": "early", "turns": turns, "overall": {"forbidden": ["alpha"]}},
    ]
    write_suite(project, cases)
    assert project.run().outcomes == {"both": "PASS", "early": "FAIL"}


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"user": USER}, "a simulated user needs a model to play it"),
        ({"user": {"persona": "Kind."}}, "needs `goal`"),
        ({"user": USER | {"max_turns": 10**8}}, "must be at most 200"),
        ({"user": USER, "turns": [{"prompt": "Hi"}]}, "`turns` or a `user`, but not both"),
    ],
)
def test_bad_simulated_user_is_refused_with_its_line_before_any_call(project, server, case, message):
    write_suite(project, [case])
    result = project.run()
    assert (result.ret, server.calls) == (pytest.ExitCode.INTERRUPTED, [])
    assert message in result.text
    result.stdout.re_match_lines([r"eval_agent.yaml:\d+: "])
