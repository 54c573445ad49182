"""Tests for running together with other pytest plugins, all enabled at once, and under -W error."""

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


def test_autouse_fixtures_of_harmless_plugins_do_not_stop_prefetching(project, server):
    barrier = threading.Barrier(8, timeout=20)
    server.script = lambda call: (barrier.wait(), call.prompt)[1]
    project.numbered(8)
    flags = [*STRICT, "-p", "randomly", "-p", "langsmith_plugin", "--cov=.", "--llm-retries=0"]
    project.run(*flags, subprocess=True).assert_outcomes(passed=8)


def test_a_plain_target_runs_inside_the_transaction_of_pytest_django(project):
    project.write("shop/__init__.py", "")
    project.write(
        "shop/models.py",
        """
        from django.db import models
        class Customer(models.Model):
            email = models.CharField(max_length=40)
        def bot(prompt):
            Customer.objects.create(email="new@example.com")
            return ", ".join(customer.email for customer in Customer.objects.order_by("id"))
        """,
    )
    project.write(
        "settings.py",
        """
        SECRET_KEY, INSTALLED_APPS, DEFAULT_AUTO_FIELD = "x", ["shop"], "django.db.models.AutoField"
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "dev.db", "TEST": {"NAME": "test.db"}}}
        """,
    )
    project.write("llmeval.yaml", "concurrent: true")
    project.write("eval_a.yaml", "cases: [{prompt: a, repeat: 2, expect: {equals: new@example.com}}]")
    project.write(
        "conftest.py", "import pytest\ndef pytest_itemcollected(item): item.add_marker(pytest.mark.django_db)"
    )
    project.write(
        "test_it.py",
        """
        import pytest
        from shop.models import Customer
        @pytest.mark.llm_case(repeat=2, concurrent=True)
        def test_sees_ann(llm):
            Customer.objects.create(email="ann@example.com")
            assert llm("Who?").text == "ann@example.com, new@example.com"
        def test_all_is_rolled_back(): assert not Customer.objects.count()
        """,
    )
    result = project.run("--ds=settings", "-o", "pythonpath=.", model="python:shop.models:bot", subprocess=True)
    result.assert_outcomes(passed=3)


def test_a_mark_takes_effect_on_its_own_test_even_if_that_says_concurrent(project, server):
    project.write(
        "bot.py",
        f"""
        import asyncio, datetime, urllib.request
        def today(prompt): return str(datetime.date.today())
        def online(prompt): return urllib.request.urlopen("{server.url}/chat/completions", b"{{}}").reason
        async def slow(prompt): await asyncio.sleep(3 * (prompt == "slow")); return prompt
        """,
    )
    project.write(
        "test_it.py",
        """
        import pytest
        pytestmark = pytest.mark.llm_case(concurrent=True)
        DAYS = ["2026-01-03", "2026-01-04"]
        @pytest.mark.llm(models=["python:bot:today"])
        @pytest.mark.parametrize("day", [pytest.param(day, marks=pytest.mark.freeze_time(day)) for day in DAYS])
        def test_frozen(llm, day): assert llm("Date?").text == day
        @pytest.mark.llm(models=["python:bot:slow"])
        @pytest.mark.timeout(1)
        @pytest.mark.parametrize("n", range(4))
        def test_too_slow(llm, n): assert llm("slow").text
        @pytest.mark.llm(models=["python:bot:online"])
        @pytest.mark.vcr
        @pytest.mark.parametrize("n", range(2))
        def test_with_no_cassette(llm, n): assert llm("a").text
        """,
    )
    project.run(model=None, subprocess=True).assert_outcomes(passed=2, errors=6)
    assert not server.calls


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
