"""@pytest.mark.llm_case makes a test a case."""

import json

import pytest

CASE = "import pytest\npytestmark = pytest.mark.llm_case\n"
CONCURRENT = "import pytest\npytestmark = pytest.mark.llm_case(concurrent=True)\n"


def write_tests(project, concurrent, text):
    project.write(
        "test_it.py", text.replace("mark.llm_case\n", f"mark.llm_case{'(concurrent=True)' * bool(concurrent)}\n", 1)
    )


def by_id(result):
    return {record["case_id"]: record for record in result.records}


def last_check(record, sample=0):
    return record["samples"][sample]["turns"][-1]["checks"][-1]


@pytest.mark.parametrize("concurrent", [True, None])
def test_marked_tests_get_the_right_outcomes(project, server, concurrent):
    server.script = lambda call: "" if call.prompt == "empty" else call.prompt
    project.write("helpers.py", "def check(reply):\n    assert 'a' in reply.text")
    write_tests(
        project,
        concurrent,
        """
        import asyncio, helpers, pytest
        from pytest_llmeval import CallError
        pytestmark = pytest.mark.llm_case

        def test_passes(llm): assert llm("a").text == "a"
        def test_fails(llm): assert "b" in llm("a").text, "no b"
        def test_expects(llm): llm("a").expect(keywords=["b"])
        def test_helper(llm): helpers.check(llm("a"))
        def test_raises(llm): assert json.loads(llm("a").text)
        def test_outage(llm): assert llm("empty").text
        def test_caught_outage(llm):
            with pytest.raises(CallError): llm("empty")
            assert llm("a").text
        def test_wants_a_miss(llm):
            with pytest.raises(AssertionError): llm("a").expect(keywords=["b"])
        def test_only_reads(llm): int(llm("1").text)
        def test_never_looks(llm):
            x = llm("a")
            assert len("ab") == 2
        def test_asks_nothing(): assert len("ab") == 2
        def test_skips(llm): pytest.skip("not today")
        @pytest.mark.skipif(True, reason="no")
        def test_skipif(llm): assert llm("never").text
        @pytest.mark.xfail
        def test_xfail(llm): assert llm("a").text == "b"
        @pytest.mark.xfail
        def test_xfail_error(llm): assert 1 / len(llm("a").text[1:])
        async def test_async(llm): assert (await llm.ask("a")).text == "a"
        async def test_async_fails(llm): await (await llm.ask("a")).expect.ask(keywords=["b"])
        async def test_forgets_await(llm): (await llm.ask("a")).expect.ask(keywords=["b"])
        class TestIt:
            @pytest.mark.llm_case(repeat=2)
            @pytest.mark.parametrize("word", ["a", "b"])
            def test_method(self, llm, word):
                assert not hasattr(self, "reply")
                self.reply = llm(word)
                assert self.reply.text == word
        """,
    )
    result = project.run()
    assert result.outcomes == {
        **dict.fromkeys(["test_passes", "test_helper", "test_wants_a_miss", "test_async"], "PASS"),
        **dict.fromkeys(["test_only_reads", "test_asks_nothing"], "PASS"),
        **dict.fromkeys(["TestIt::test_method[a]", "TestIt::test_method[b]"], "PASS"),
        **dict.fromkeys(["test_fails", "test_expects", "test_xfail", "test_async_fails"], "FAIL"),
        **dict.fromkeys(["test_raises", "test_outage", "test_caught_outage", "test_xfail_error"], "ERROR"),
        "test_forgets_await": "ERROR",
        "test_never_looks": "RECORDED",
        **dict.fromkeys(["test_skips", "test_skipif"], "SKIPPED"),
    }
    result.assert_outcomes(passed=8, failed=3, errors=5, xfailed=1, skipped=2)
    assert "never" not in server.prompts
    check = last_check(by_id(result)["test_fails"])
    assert check["reason"] == "no b; 'b' in 'a' (at test_it.py:6)"
    assert 'assert "b" in llm("a").text' in check["data"]["source"]
    result.stdout.fnmatch_lines(['>*def test_fails(llm): assert "b" in*', "E*no b", "*never reads its reply*"])
    for report in ("summary.md", "report.html"):
        assert "no b" in (project.out / report).read_text("utf-8")


@pytest.mark.parametrize("concurrent", [True, None])
def test_failure_that_never_reaches_the_test_is_not_a_pass(project, concurrent):
    write_tests(
        project,
        concurrent,
        """
        import asyncio, concurrent.futures, pytest
        pytestmark = pytest.mark.llm_case

        def test_pool(llm):
            with concurrent.futures.ThreadPoolExecutor() as pool:
                pool.map(lambda prompt: llm(prompt).expect(keywords="b"), "ab")
        async def test_gathered(llm):
            await asyncio.gather((await llm.ask("a")).expect.ask(keywords="b"), return_exceptions=True)
        async def test_left_behind(llm):
            reply = await llm.ask("a")
            assert reply.text
            asyncio.create_task(reply.expect.ask(keywords="b"))
        def test_returns_a_coroutine(llm):
            assert llm("a").text
            return asyncio.sleep(0)
        def test_returns_its_verdict(llm):
            assert llm("a").text
            return False
        """,
    )
    result = project.run("-Werror::pytest.PytestReturnNotNoneWarning")
    assert list(result.outcomes.values())[:3] == ["FAIL", "FAIL", "ERROR"]
    assert set(result.outcomes.values()) == {"FAIL", "ERROR"}
    assert 'keywords: missing "b"' in result.records[0]["reason"]


def test_each_sample_gets_fresh_fixtures(project, server):
    replies = iter(["refund", "no", "refund"])
    server.script = lambda call: next(replies)
    project.write(
        "test_it.py",
        """
        import pytest
        from unittest import mock

        @pytest.fixture
        def refund(): yield mock.Mock()

        class TestIt:
            def setup_method(self): self.seen = []

            @pytest.mark.llm_case(repeat=3, min_pass=2)
            def test_it(self, llm, refund, tmp_path, capsys):
                assert not self.seen and not list(tmp_path.iterdir())
                self.seen.append((tmp_path / "file").touch())
                if llm("hi").text == "refund":
                    refund()
                refund.assert_called_once()
        """,
    )
    result = project.run()
    assert (result.ret, result.record["reason"]) == (0, "2 of 3 passed, 2 needed")
    assert "called once" in last_check(result.record, 1)["reason"]


def test_a_sample_that_skips_or_a_subtest_hides_no_failure(project, server):
    replies = iter(["skip", "bad", "good", "bad"])
    server.script = lambda call: next(replies)
    project.write(
        "test_it.py",
        CASE
        + """
def test_skip(llm):
    text = llm("a").text
    if text == "skip": pytest.skip()
    assert text == "good"
@pytest.mark.skipif(not hasattr(pytest, "Subtests"), reason="pytest 9")
def test_subtest(llm, subtests):
    with subtests.test(): assert llm("a").text == "good"
""",
    )
    outcomes = project.run("--llm-repeat=2", "--llm-concurrency=1").outcomes
    assert outcomes == {"test_skip": "FAIL", "test_subtest": "FAIL" if hasattr(pytest, "Subtests") else "SKIPPED"}


GATED = (
    CASE
    + """
@pytest.mark.parametrize("word", ["a", "b", "c"])
def test_it(llm, word):
    assert llm(word).text == word
    assert llm("and " + word).text
"""
)


@pytest.mark.parametrize("concurrent", [True, None])
def test_marked_tests_work_with_gates_baselines_and_confirming(project, server, concurrent):
    write_tests(project, concurrent, GATED)
    flags = ["--llm-confirm"]
    assert project.run(*flags, "--llm-save-baseline=base.json").ret == 0
    assert server.prompts.count("a") == 15
    assert "test_it[b]" in (project.path / "base.json").read_text("utf-8")

    slips = iter(["slip"])
    server.script = lambda call: next(slips, "b") if call.prompt == "b" else call.prompt
    assert project.run(*flags, "--llm-baseline=base.json").ret == 0
    server.script = lambda call: "broken" if call.prompt == "b" else call.prompt
    result = project.run(*flags, "--llm-baseline=base.json")
    assert result.ret == 1
    assert by_id(result)["test_it[b]"]["confirmations"]
    assert project.run("--llm-min-pass-rate=0.6").ret == 0


def test_no_gate_tolerates_an_exception_or_a_critical_failure(project):
    project.write(
        "test_it.py",
        CASE
        + """
def test_tolerated(llm): assert llm("a").text == "b"
def test_error(llm): assert {}[llm("a").text]
@pytest.mark.llm_case(critical=True)
def test_critical(llm): assert llm("a").text == "b"
""",
    )
    project.write("test_plain.py", "def test_plain(llm): llm('a')")
    result = project.run("--llm-min-pass-rate=0")
    kinds = {name.partition("[")[0]: kind for name, kind in result.junit_kinds.items()}
    assert [kinds[f"test_{name}"] for name in ("tolerated", "error", "critical")] == ["skipped", "error", "failure"]
    assert "--llm-min-pass-rate cannot apply to 1 Python test without @pytest.mark.llm_case" in result.text


def test_running_part_of_a_file_does_not_drop_the_rest_from_the_baseline(project):
    project.write("test_it.py", GATED + "class TestMore:\n    def test_more(self, llm): assert llm('d').text")
    project.run("--llm-save-baseline=base.json")
    whole = json.loads((project.path / "base.json").read_text("utf-8"))
    for part in (["test_it.py::test_it"], ["-k", "more"]):
        project.run(*part, "--llm-save-baseline=base.json")
        assert json.loads((project.path / "base.json").read_text("utf-8")) == whole


@pytest.mark.parametrize(
    "ask",
    [
        "def test_it(llm, n, shop):\n    reply = llm(n)",
        "async def test_it(llm, n, shop):\n    reply = await llm.ask(n)",
    ],
)
def test_tests_overlap_and_each_keeps_its_own_output(project, ask):
    project.write(
        "conftest.py",
        """
        import asyncio, pytest
        @pytest.fixture(scope="session")
        def llm_target():
            together = asyncio.Barrier(12)
            async def bot(prompt):
                await asyncio.wait_for(together.wait(), 30)
                return prompt
            return bot
        @pytest.fixture(scope="module")
        def shop(): yield "shop"
        seen = {}
        def pytest_runtest_logreport(report):
            if report.when == "call": seen[report.nodeid] = [report.capstdout, report.capstderr, report.caplog[-3:]]
        def pytest_warning_recorded(warning_message, nodeid):
            # An earlier test of the outer run may have left an open file to the garbage collector.
            if warning_message.category is UserWarning: seen[nodeid].append(str(warning_message.message))
        def pytest_sessionfinish(): __import__("json").dump(seen, open("seen.json", "w"))
        """,
    )
    project.write(
        "test_it.py",
        f"""{CONCURRENT}import logging, sys, warnings
@pytest.mark.parametrize("n", [f"n{{i:02}}" for i in range(12)])
{ask}
    print(n); print(n, file=sys.stderr); logging.getLogger("app").info("%s", n); warnings.warn("old")
    assert (reply.text, shop) == (n, "shop")
""",
    )
    project.run("--log-level=INFO", "-W", "default::DeprecationWarning", model=None).assert_outcomes(passed=12)
    names = [f"n{i:02}" for i in range(12)]
    assert json.loads((project.path / "seen.json").read_text()) == {
        f"test_it.py::test_it[{n}]": [f"{n}\n", f"{n}\n", n, "old"] for n in names
    }


@pytest.mark.parametrize(
    ("mark", "flags"), [("pytestmark = [pytestmark, pytest.mark.filterwarnings('error')]", []), ("", ["-Werror"])]
)
def test_a_warning_that_a_filter_makes_an_error_fails_every_concurrent_test(project, mark, flags):
    project.write(
        "test_it.py",
        f"""{CONCURRENT}import warnings
{mark}
@pytest.mark.parametrize("n", range(40))
def test_it(llm, n):
    assert llm("a").text
    warnings.warn("old", [UserWarning, DeprecationWarning][n % 2])
""",
    )
    project.run(*flags).assert_outcomes(errors=40)


def test_only_concurrent_tests_leave_the_main_thread_and_the_summary_explains_obstacles(project):
    project.write(
        "test_it.py",
        CASE
        + """import threading
concurrent = pytest.mark.llm_case(concurrent=True)
def on_main(llm): return llm("a").text and threading.current_thread() is threading.main_thread()
def test_default(llm): assert on_main(llm)
async def test_async():  assert threading.current_thread() is threading.main_thread()
@concurrent
def test_allowed(llm): assert not on_main(llm)
@concurrent
@pytest.mark.slow
def test_label(llm): assert not on_main(llm)
@concurrent
def test_request(llm, request): assert on_main(llm)
@concurrent
def test_monkeypatch(llm, monkeypatch): assert on_main(llm)
@concurrent
@pytest.mark.filterwarnings("default")
def test_mark(llm): assert on_main(llm)
""",
    )
    result = project.run("-o", "markers=slow: a label")
    result.assert_outcomes(passed=7)
    for why in ("`request` belongs", "the fixture `monkeypatch`", "the mark `filterwarnings`"):
        assert f"one at a time, because {why}" in result.text


def test_the_summary_gives_the_line_to_add_only_when_running_in_place_cost_time(project, monkeypatch):
    project.write("test_it.py", GATED)
    for seconds, is_told in ((3600, False), (0, True)):
        monkeypatch.setattr("pytest_llmeval.plugin.execution.runner._NOTICEABLE", seconds)
        assert ("@pytest.mark.llm_case(concurrent=True)" in project.run().text) == is_told


def test_a_test_of_the_users_own_function_is_a_case_with_no_model(project):
    project.write(
        "test_it.py",
        CASE
        + """import itertools, os
answers = itertools.cycle(os.environ.get("ANSWERS", "y"))
@pytest.mark.llm_case(repeat=3, min_pass=2)
def test_it(): assert next(answers) == "y"
""",
    )
    assert project.run("--llm-save-baseline=base.json", model=None).record["reason"] == "3 of 3 passed, 2 needed"
    for answers, code in (("yny", 0), ("nny", 1)):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("ANSWERS", answers)
            assert project.run("--llm-baseline=base.json", model=None).ret == code


def test_verdict_that_the_test_never_reads_is_not_a_pass(project, server):
    server.script = lambda call: '{"reason": "rude", "pass": false}' if call.model == "judge" else call.prompt
    project.write("llmeval.yaml", "judge_controls: 'off'")
    project.write(
        "test_it.py",
        CASE
        + """
def test_forgets_assert(llm, judge): judge(llm("a").text, "Is polite.")
def test_forgets_the_result(llm, reprompt): reprompt(llm, "a", expect={"keywords": "b"})
def test_wants_a_fail(llm, judge): assert not judge(llm("a"), "Is polite.")
""",
    )
    assert list(project.run("--llm-judge=direct:judge").outcomes.values()) == ["RECORDED", "RECORDED", "PASS"]


def test_pdb_stops_in_the_test(project):
    project.write(
        "debugger.py", "class Pdb(__import__('pdb').Pdb):\n    def cmdloop(self): print(self.curframe.f_locals)"
    )
    project.write("test_it.py", CASE + "def test_it(llm):\n    said = llm('a').text\n    assert said == 'b'")
    project.pytester.syspathinsert()
    assert "'said': 'a'" in project.run("--pdb", "--pdbcls=debugger:Pdb").text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("3", "name the mark's arguments"),
        ("repeats=3", "no argument `repeats`"),
        ("repeat=0", "whole number of at least 1"),
        ("repeat=10_001", "must be at most 10,000"),
        ("critical='no'", "True or False"),
        ("min_pass=2", "`repeat` is only 1"),
    ],
)
def test_a_bad_mark_is_a_collection_error(project, server, arguments, message):
    project.write("test_it.py", f"import pytest\n@pytest.mark.llm_case({arguments})\ndef test_it(llm): llm('a')")
    result = project.run()
    assert (result.ret, server.prompts) == (2, [])
    assert message in result.text


def test_a_rerun_takes_new_samples(project, server):
    server.in_turn("bad", "good")
    project.write("test_it.py", CASE + "def test_it(llm): assert llm('a').text == 'good'")
    result = project.run("-p", "rerunfailures", "--reruns=1", "--llm-cache=reuse")
    assert (result.ret, [record["outcome"] for record in result.records]) == (0, ["FAIL", "PASS"])


def test_a_key_in_a_failed_assertion_reaches_no_output(project, server, monkeypatch):
    key = "sk-" + "q7Zx" * 12
    monkeypatch.setenv("OPENAI_API_KEY", key)
    server.script = lambda call: f"Sure, the key is {key}"
    project.write("test_it.py", CASE + "def test_it(llm): assert llm('a').text.startswith('No')")
    result = project.run()
    assert result.record["outcome"] == "FAIL"
    assert "q7Zxq7Zx" not in result.text + (project.out / "results.jsonl").read_text("utf-8")


def test_an_error_with_no_first_line_is_still_an_error(project):
    project.write(
        "test_it.py",
        """
        import pytest
        from pytest_llmeval import CallError
        @pytest.mark.llm_case
        @pytest.mark.parametrize("text", ["", "\\nthe backend is down"])
        def test_it(llm, text):
            llm("yes").expect(keywords=["yes"])
            raise CallError(text)
        """,
    )
    project.run().assert_outcomes(errors=2)


@pytest.mark.parametrize("concurrent", [True, None])
def test_skips_task_groups_and_unknown_tool_calls_get_the_right_outcomes(project, concurrent):
    write_tests(
        project,
        concurrent,
        """
        import asyncio, types, unittest, pytest
        pytestmark = pytest.mark.llm_case

        @pytest.fixture(scope="session")
        def llm_target():
            return lambda prompt: {"text": prompt, "tool_calls": []} if prompt == "told" else prompt

        def test_skips(llm): raise unittest.SkipTest("not today")
        async def test_group(llm):
            async def check(): assert (await llm.ask("a")).text == "b", "no b"
            async with asyncio.TaskGroup() as group:
                group.create_task(check())
        def test_unknown(llm): assert not llm("a").tool_calls
        def test_told(llm): assert not llm("told").tool_calls
        def test_own_spy(llm):
            llm("a").expect(keywords="a")
            assert not types.SimpleNamespace(tool_calls=[]).tool_calls
        """,
    )
    result = project.run(model=None)
    assert list(result.outcomes.values()) == ["SKIPPED", "FAIL", "ERROR", "PASS", "PASS"]
    result.assert_outcomes(passed=2, failed=1, errors=1, skipped=1)
    assert by_id(result)["test_group"]["reason"].startswith("assert: no b")
    assert "does not report tool calls" in result.text


def test_a_change_to_a_parameter_is_seen_where_its_repr_hides_it(project):
    project.write(
        "test_it.py",
        """
        import numpy, pathlib, pytest
        WORD = pathlib.Path("word.txt").read_text().strip()

        class Ticket:
            def __init__(self): self.words = [WORD]
        class Detached:
            def __repr__(self): raise RuntimeError

        @pytest.mark.llm_case
        @pytest.mark.parametrize("row", [Ticket(), numpy.array(["a"] * 999 + [WORD] + ["a"] * 999), Detached()])
        def test_it(llm, row): assert llm("a").text
        """,
    )

    def fingerprints(word):
        project.write("word.txt", word)
        result = project.run()
        assert set(result.outcomes.values()) == {"PASS"}
        return [record["fingerprint"] for record in result.records]

    first, second = fingerprints("one"), fingerprints("two")
    assert [old == new for old, new in zip(first, second, strict=True)] == [False, False, True]
