"""What a resumed run asks again, and each kind of case under it."""

import json

import pytest

from tests.plugin.execution.test_resume import RESUME, RETEST, asked, run
from tests.results.gates.test_confirm_gate import HOLD, SAVE, answering
from tests.running.jobs.test_simulated import PLAYER, play
from tests.support.classifying import always, draw_images, oracle, write_suite
from tests.support.project import turn_of
from tests.support.scripted import Raw

FILES = {
    "llmeval.yaml": """
        models: [bot]
        judge: direct:judge
        judge_controls: "off"
        targets:
          bot: {type: direct, model: one, params: {temperature: 0}}
    """,
    "eval_a.yaml": """
        system: Be brief.
        cases:
          - {id: plain, prompt: Hello, expect: {keywords: [Hello]}, tags: [old]}
          - {id: judged, prompt: Bye, expect: {rubric: It is polite.}}
          - {id: own, prompt: Hi, expect: {python: "checks:fine"}}
    """,
    "checks.py": "from limits import MOST\ndef fine(exchange): return len(exchange.reply.text) < MOST",
    "limits.py": "MOST = 100",
}
ALL = ["plain", "judged", "own"]


def edit(project, name, old, new):
    text = (project.path / name).read_text("utf-8")
    assert old in text
    project.write(name, text.replace(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new", "again"),
    [
        ("eval_a.yaml", "[old]", "[new]", []),
        ("eval_a.yaml", "prompt: Hello", "prompt: Hello there", ["plain"]),
        ("eval_a.yaml", "[Hello]", "[Hallo]", ["plain"]),
        ("eval_a.yaml", "tags:", "repeat: 2, tags:", ["plain"]),
        ("eval_a.yaml", "brief", "kind", ALL),
        ("llmeval.yaml", "model: one", "model: two", ALL),
        ("llmeval.yaml", "temperature: 0", "temperature: 1", ALL),
        ("llmeval.yaml", "params:", "version: v2, params:", ALL),
        ("llmeval.yaml", "params:", "concurrency: 9, params:", []),
        ("llmeval.yaml", "direct:judge", "direct:judge2", ["judged", "own"]),
        ("limits.py", "100", "1", ["own"]),
    ],
)
def test_what_could_change_a_verdict_has_its_cases_asked_again(project, server, name, old, new, again):
    server.script = lambda call: '{"reason": "Yes.", "pass": true}' if "judge" in call.model else call.prompt
    for file, text in FILES.items():
        project.write(file, text)
    assert run(project, model=None).ret == 0
    edit(project, name, old, new)
    assert asked(run(project, RESUME, model=None)) == again


@pytest.mark.parametrize("given_by", ["flag", "fixture"])
def test_an_edit_to_a_python_bot_is_seen_without_a_version(project, given_by):
    project.numbered(1)
    project.write("mybot.py", "import words\ndef bot(prompt): return words.REPLY")
    project.write("words.py", "REPLY = 'w0'")
    model = "python:mybot:bot"
    if given_by == "fixture":
        model = None
        fixture = "@pytest.fixture(scope='session')\ndef llm_target(): return mybot.bot"
        project.write("conftest.py", f"import pytest, mybot\n{fixture}")
    run(project, model=model)
    result = run(project, RESUME, model=model)
    assert asked(result) == [] and "has no `version`, so a change such as a new deployment" in result.text
    edit(project, "words.py", "w0", "sorry")
    result = run(project, RESUME, model=model)
    assert result.outcomes == {"r0": "FAIL"} and "because of a change to words.py." in result.text


@pytest.mark.parametrize("workers", [[], ["-n1"]], ids=["alone", "xdist"])
def test_any_file_of_the_project_counts_except_suites_outputs_and_ignored_files(project, workers):
    project.numbered(1)
    project.write("prompts/reply.txt", "w0")
    project.write(".gitignore", "scratch/\n*.txt\n!reply.txt\n!\n")
    source = "def bot(prompt):\n    open('calls', 'a').write('x')\n    return open('prompts/reply.txt').read()"
    project.write("mybot.py", source)
    run(project, "--llm-save-baseline=base.json", *workers, model="python:mybot:bot")
    project.numbered(2)
    for name in ("scratch/a.py", "notes.txt", "run.log", "node_modules/a.js"):
        project.write(name, "new")
    assert asked(run(project, RESUME, model="python:mybot:bot")) == ["r1"]
    assert asked(run(project, RESUME, *workers, model="python:mybot:bot")) == []
    project.write("prompts/reply.txt", "w1")
    result = run(project, RETEST, model="python:mybot:bot")
    assert result.outcomes == {"r0": "FAIL", "r1": "PASS"} and "a change to prompts/reply.txt." in result.text


def test_a_cached_reply_of_a_versioned_bot_is_used_and_the_changed_files_are_named(project):
    project.numbered(1)
    project.write("llmeval.yaml", "models: [a]\ntargets: {a: {type: python, function: 'mybot:bot', version: v1}}")
    project.write("mybot.py", "def bot(prompt): return prompt")
    project.run(model=None)
    assert "has changed" not in project.run("--llm-cache=reuse", model=None).text
    project.write("mybot.py", "def bot(prompt): return 'something else'")
    result = project.run("--llm-cache=reuse", model=None)
    assert result.ret == 0 and "stored before a change to mybot.py" in result.text


def test_a_failure_beside_an_error_is_kept_and_its_reply_is_not_paid_for_again(project, server):
    cases = [
        {"id": "judge", "prompt": "secret", "expect": {"rubric": "Is polite."}, "overall": {"rubric": "Is kind."}},
        {"id": "sample", "prompt": "twice", "repeat": 2},
        {"id": "turn", "turns": [{"prompt": "secret too"}, {"prompt": "down"}]},
    ]
    suite = {"judge": "direct:judge", "judge_controls": "off", "expect": {"forbidden": "secret"}, "cases": cases}
    project.write("eval_a.yaml", json.dumps(suite))
    twice = ["secret", Raw(400)]

    def during_the_outage(call):
        if call.model == "judge" or call.prompt == "down":
            return Raw(400)
        return twice.pop() if call.prompt == "twice" else call.prompt

    server.script = during_the_outage
    assert set(run(project).outcomes.values()) == {"ERROR"}
    server.calls.clear()
    server.script = lambda call: '{"reason": "Yes.", "pass": true}' if call.model == "judge" else "fine"
    assert run(project, RESUME).outcomes == {"judge": "FAIL", "sample": "FAIL", "turn": "ERROR"}
    assert [call.prompt for call in server.calls if call.model == "bot"] == ["twice"]
    assert {(r["outcome"], r["failed_tries"]) for r in run(project, RETEST).records} == {("PASS", 1)}


def test_a_comparison_with_the_baseline_is_kept_only_while_its_reference_is_the_same(project, server):
    case = {"id": "a", "prompt": "Days?", "expect": {"same_meaning": {"as": "baseline"}}}
    project.write("eval_a.yaml", json.dumps({"judge": "person", "cases": [case]}))
    for days in (14, 30):
        server.in_turn(f"{days} days")
        run(project, f"--llm-save-baseline={days}.json")
    run(project, "--llm-baseline=30.json")
    assert asked(run(project, "--llm-baseline=30.json", RESUME)) == []
    assert run(project, "--llm-baseline=14.json", RESUME).ret == 1


def test_a_conversation_is_asked_again_from_its_start(project, server):
    rows = [[f"r{i}", f"say w{i}", f"w{i}", chat] for i, chat in enumerate("aabb")]
    project.csv("eval_a.csv", ["ID", "Prompt", "Keywords", "Conversation"], *rows)
    answering(server, w1="F")
    run(project)
    answering(server, w0="F")
    result = run(project, RETEST)
    assert [len(call.messages) for call in server.calls] == [1, 3]
    assert result.outcomes == {"r0": "FAIL", "r1": "PASS", "r2": "PASS", "r3": "PASS"}
    edit(project, "eval_a.csv", "say w2", "now say w2")
    assert asked(run(project, RESUME)) == ["r2", "r3"]


def test_only_the_variant_that_was_edited_is_asked_again(project, server):
    project.numbered(1)
    project.write("llmeval.yaml", "variants: {a: {system: One}, b: {params: {seed: 1}}, c: {system: Three}}")
    run(project)
    edit(project, "llmeval.yaml", "One}, b: {params: {seed: 1", "Two}, b: {params: {seed: 2")
    kept = {record["model"]: record["kept"] for record in run(project, RESUME).records}
    assert kept == {"bot-a": False, "bot-b": False, "bot-c": True}


def test_a_simulated_user_is_kept_until_another_model_plays_it(project, server):
    play(server, {"refund": ["I want my money.", "[END]"]})
    case = {"id": "a", "user": {"goal": "Get a refund."}, "expect": {"keywords": ["money"]}}
    project.write("eval_a.yaml", json.dumps({"cases": [case]}))
    before = run(project, PLAYER).record
    kept = run(project, PLAYER, RESUME).record
    assert (kept["samples"], kept["user_usage"], len(server.calls)) == (before["samples"], before["user_usage"], 3)
    assert asked(run(project, "--llm-user=direct:other", RESUME)) == ["a"]


@pytest.mark.parametrize("concurrent", [True, False])
def test_marked_tests_are_kept_retested_and_asked_again_after_an_edit(project, server, concurrent):
    source = f"""
        import pytest

        @pytest.mark.llm_case(concurrent={concurrent})
        @pytest.mark.parametrize("word", ["w0", "w1"])
        def test_a(llm, word):
            assert word in llm(f"say {{word}}").text

        @pytest.mark.xfail(reason="known", raises=AssertionError)
        @pytest.mark.llm_case(concurrent={concurrent})
        def test_b(llm):
            assert "absent" in llm("say w2").text

        def test_unmarked(llm):
            assert llm("say w3").text
    """
    project.write("test_it.py", source)
    answering(server, w1="F")
    before = run(project)
    answering(server)
    result = run(project, RESUME)
    assert (result.ret, result.junit_kinds, server.prompts) == (1, before.junit_kinds, ["say w3"])
    assert "--llm-resume cannot apply to" in result.text
    assert run(project, RETEST).ret == 0
    edit(project, "test_it.py", '"absent"', '"missing"')
    assert "because of a change to test_it.py" in run(project, RESUME).text


def test_an_experiment_is_kept_whole_until_its_data_changes(project, server):
    draw_images(project.path / "data", A=4, B=4)
    write_suite(project)
    server.script = always("A")
    before = run(project)
    server.calls.clear()
    server.script = oracle
    result = run(project, RESUME)
    assert (result.ret, server.calls) == (1, [])
    assert [record["details"] for record in result.records] == [record["details"] for record in before.records]
    assert {(r["outcome"], r["failed_tries"]) for r in run(project, RETEST).records} == {("PASS", 1)}
    draw_images(project.path / "data", A=5)
    assert len(asked(run(project, RESUME))) == len(before.records)


def test_a_baseline_for_the_confirming_gate_is_finished_by_resuming(project, server):
    project.numbered(3)
    answering(server, w1="E")
    assert run(project, *SAVE).ret == 1
    answering(server)
    assert (run(project, *SAVE, RESUME).ret, set(server.prompts)) == (0, {"say w1"})
    assert [row["samples"] for row in json.loads((project.path / "base.json").read_bytes())["cases"]] == [5] * 3
    # The baseline's own samples are no new evidence.
    assert asked(run(project, *HOLD, RESUME)) == ["r0", "r1", "r2"]


def test_a_confirmed_regression_stays_red(project, server):
    project.numbered(3)
    run(project, *SAVE)
    answering(server, w1="F")
    run(project, *HOLD)
    server.script = lambda call: Raw(400)
    result = run(project, *HOLD, RESUME)
    assert (result.ret, asked(result)) == (1, []) and "regressed, confirmed" in result.text


@pytest.mark.parametrize("stopped_by", ["an error", "an interruption"])
def test_a_fall_that_was_being_confirmed_gets_no_new_first_try(project, stopped_by):
    project.numbered(1)
    source = """
        import asyncio, os, signal
        REPLIES = os.environ["REPLIES"].split()
        async def bot(prompt):
            reply = REPLIES.pop(0) if REPLIES else prompt
            if reply == "interruption":
                signal.raise_signal(signal.SIGINT) if os.name == "nt" else os.kill(os.getpid(), signal.SIGTERM)
                await asyncio.sleep(600)
            return None if reply == "error" else reply
    """
    project.write("mybot.py", source)

    def answered(replies, *args, subprocess=False):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("REPLIES", replies)
            return run(project, *args, model="python:mybot:bot", subprocess=subprocess).record

    answered("", *SAVE)
    stopped = answered(f"broken {stopped_by.split()[1]}", *HOLD, subprocess=stopped_by == "an interruption")
    assert stopped["outcome"] == "ERROR"
    record = answered("", *HOLD, RESUME)
    assert turn_of(record)["reply"] == "broken" and record["confirmations"]


def test_a_lead_after_a_retest_is_not_called_beyond_chance(project, server):
    project.numbered(12)
    server.script = lambda call: "broken"
    run(project, "--llm-model=other=direct:other")
    server.script = lambda call: call.prompt if call.model == "bot" else "broken"
    text = run(project, "--llm-model=other=direct:other", RETEST).text
    assert "cannot show which model is better" in text and "to be chance" not in text


def test_doubts_of_the_judge_stay_with_its_verdicts(project, server):
    server.script = lambda call: '{"reason": "Yes.", "pass": true}' if call.model == "judge" else "Goodbye."
    project.write("eval_a.yaml", "judge_controls: warn\ncases: [{prompt: Bye, expect: {rubric: It is polite.}}]")
    (doubt,) = run(project, "--llm-judge=direct:judge").record["warnings"]
    assert f"In the earlier run: {doubt}" in run(project, "--llm-judge=direct:judge", RESUME).text


def test_label_scores_count_kept_rows_and_cannot_be_raised_by_a_retest(project, server):
    project.csv("eval_a.csv", ["Prompt", "Expected Label"], ["spam", "spam"], ["spam again", "ham"], ["ham", "ham"])
    project.write("llmeval.yaml", "expect: {accuracy: 0.9}")
    server.script = lambda call: call.prompt.split()[0]
    assert run(project).ret == 1
    result = run(project, RETEST)
    assert (result.ret, len(server.calls)) == (1, 3) and "label scores are not retested" in result.text
