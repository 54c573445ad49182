"""Beside other pytest plugins, all of them on at once, and under -W error."""

import threading

import pytest

from pytest_llmeval.cli import main

STRICT = (
    "-W",
    "error",
    "--timeout=120",
    "-p",
    "rerunfailures",
    "--reruns=1",
    "-o",
    "asyncio_mode=auto",
    "-o",
    "asyncio_default_fixture_loop_scope=function",
)


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_rows_and_python_tests_run_in_any_order(project, server, flags):
    project.numbered(30)
    project.write("test_it.py", "async def test_async(llm):\n    assert llm('hi').text == 'hi'")
    result = project.run(*STRICT, *flags, "-p", "randomly", subprocess=True)
    result.assert_outcomes(passed=31)
    assert len(server.calls) == 31


def test_their_autouse_fixtures_do_not_stop_working_ahead(project, server):
    barrier = threading.Barrier(8, timeout=20)
    server.script = lambda call: (barrier.wait(), call.prompt)[1]
    project.numbered(8)
    project.run(*STRICT, "-p", "randomly", "--llm-retries=0", subprocess=True).assert_outcomes(passed=8)


def test_a_test_can_use_sync_playwright_and_llm_together(project):
    project.write(
        "test_it.py", "def test_both(playwright, llm):\n    assert llm(playwright.chromium.name).text == 'chromium'"
    )
    project.run(*STRICT, subprocess=True).assert_outcomes(passed=1)


def test_pytest_timeout_makes_an_error_that_no_gate_tolerates(project, server):
    server.delay = 600
    project.write("eval_a.yaml", "cases: [{prompt: a, xfail: known, expect: {keywords: a}}]")
    result = project.run("--timeout=2", "--llm-min-pass-rate=0", subprocess=True)
    assert (result.ret, result.record["outcome"]) == (1, "ERROR")


def test_pytest_split_shards_merge_into_a_whole_run(project, server, capsys):
    project.numbered(10, failing=[9])
    for group in "12":
        result = project.run("--splits=2", f"--group={group}", "--llm-min-pass-rate=0", subprocess=True)
        assert result.ret == 0
        project.out.rename(project.path / group)
    assert main(["report", "1", "2", "--llm-min-pass-rate=0.9"]) == 0
    assert "Gate pass_rate[bot] passed: bot passed 9 of 10" in capsys.readouterr().out
    assert len(server.calls) == 10


def test_a_soft_failure_of_pytest_check_fails_its_own_case(project):
    project.write(
        "test_it.py",
        """
        import pytest
        from pytest_check import check

        @pytest.mark.llm_case
        @pytest.mark.parametrize("word", ["hi", "no", "high"])
        def test_it(llm, word):
            reply = llm(word)
            assert reply.text
            check.is_in("hi", reply.text)

        @pytest.mark.llm_case
        @pytest.mark.xfail(strict=True)
        def test_mended(llm):
            assert llm("hi").text
        """,
    )
    outcomes = project.run(subprocess=True).outcomes
    assert outcomes == {"test_it[hi]": "PASS", "test_it[no]": "FAIL", "test_it[high]": "PASS", "test_mended": "PASS"}
