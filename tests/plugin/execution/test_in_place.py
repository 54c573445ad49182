"""A case that may not overlap runs as any pytest test does: at its turn, on pytest's thread and in its own fixtures."""

import sys

import pytest

from pytest_llmeval.cli import main
from pytest_llmeval.core.concurrency import threads
from tests.support.tool_scripts import calling

DEBUGGER = "class Pdb(__import__('pdb').Pdb):\n    def cmdloop(self): print('stopped at', self.curframe.f_locals)"


def test_plain_targets_checks_and_mocks_see_the_sqlite_connection_of_the_test(project):
    project.write(
        "shop.py",
        """
        import asyncio
        db = None
        def customers(prompt):
            asyncio.run(asyncio.sleep(0))
            return ", ".join(name for (name,) in db.execute("select name from customers"))
        def has_one(exchange): return len(db.execute("select * from customers").fetchall()) == 1
        """,
    )
    project.write(
        "conftest.py",
        """
        import pytest, shop, sqlite3
        @pytest.fixture(autouse=True)
        def db():
            shop.db = sqlite3.connect(":memory:")
            shop.db.execute("create table customers as select 'ann' as name")
            yield
            shop.db.close()
        """,
    )
    project.write("eval_a.yaml", "cases: [{prompt: Who?, repeat: 2, expect: {equals: ann, python: 'shop:has_one'}}]")
    project.write(
        "test_a.py",
        """
        import pytest
        def test_plain(llm): assert [reply.text for reply in llm.batch(["a", "b"])] == ["ann", "ann"]
        @pytest.mark.llm_case(repeat=2)
        def test_marked(llm): llm("Who?").expect(equals="ann", python="shop:has_one")
        @pytest.mark.llm_case
        async def test_async(llm): assert (await llm.ask("Who?")).text == "ann"
        """,
    )
    project.run(model="python:shop:customers").assert_outcomes(passed=4)


@pytest.mark.parametrize("fixture", ["clean", "llm_target"])
def test_each_sample_of_a_row_gets_fresh_fixtures(project, fixture):
    project.write(
        "conftest.py",
        f"""
        import pytest
        @pytest.fixture(autouse=True)
        def {fixture}():
            global refunded
            refunded = mine = []
            return lambda prompt: refund(mine)
        def refund(done):
            done.append(1)
            return "Refunded." if len(done) == 1 else "Refunded already."
        def agent(prompt): return refund(refunded)
        """,
    )
    project.write("eval_a.yaml", "models: [python:conftest:agent]\ncases: [{prompt: a, expect: {keywords: already}}]")
    result = project.run("--llm-repeat=3", model=None)
    assert [sample["turns"][0]["reply"] for sample in result.record["samples"]] == ["Refunded."] * 3


def test_a_fixture_that_fails_between_samples_is_an_error_with_its_traceback(project):
    project.write("conftest.py", "import pytest\n@pytest.fixture(autouse=True)\ndef db():\n    yield\n    1 / 0")
    project.numbered(1)
    result = project.run("--llm-repeat=2")
    assert result.record["outcome"] == "ERROR"
    result.stdout.fnmatch_lines([">*1 / 0"])


@pytest.mark.parametrize("scope", ["function", "session"])
def test_a_failed_teardown_is_never_resumed_or_reported_as_a_pass(project, scope):
    project.write(
        "bot.py", "refunds = []\ndef agent(prompt):\n    refunds.extend({'say w0'} & {prompt})\n    return prompt"
    )
    project.write(
        "conftest.py",
        f"""
        import bot, pytest
        @pytest.fixture(autouse=True, scope="{scope}")
        def no_refunds():
            bot.refunds.clear()
            yield
            assert not bot.refunds, "the agent refunded"
        """,
    )
    project.numbered(2)
    project.write("test_last.py", "def test_other(): pass")
    first = project.run(model="python:bot:agent")
    assert sorted(first.outcomes.values()) == ["ERROR", "PASS"]
    assert "teardown raised AssertionError: the agent refunded" in (project.out / "summary.md").read_text("utf-8")
    project.out.rename(project.path / "first")
    assert main(["report", "first"]) == 1
    assert project.run("--llm-resume=first", model="python:bot:agent").ret == 1


@pytest.mark.parametrize("concurrency", [16, 1])
def test_a_function_that_timed_out_never_runs_beside_the_next_case(project, concurrency):
    project.write(
        "bot.py",
        """
        import time
        busy = False
        def answer(prompt):
            global busy
            was_busy, busy = busy, True
            try: time.sleep(0.9 if prompt == "say w0" else 0)
            finally: busy = False
            return "beside" if was_busy else prompt
        """,
    )
    project.numbered(2)
    result = project.run("--llm-timeout=0.6", f"--llm-concurrency={concurrency}", model="python:bot:answer")
    assert result.outcomes == {"r0": "ERROR", "r1": "PASS"}
    assert "timed out" in result.records[0]["reason"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX signal")
def test_in_place_the_timeout_interrupts_a_function_that_hangs(project):
    project.write("bot.py", "import time\ndef answer(prompt):\n    time.sleep(60)\n    open('woke', 'w')")
    project.write("test_a.py", "def test_a(llm): llm('a')")
    result = project.run("--llm-timeout=0.2", model="python:bot:answer")
    assert "timed out" in result.record["reason"] and not (project.path / "woke").exists()


def test_a_function_that_never_returns_is_not_called_again(project, monkeypatch):
    monkeypatch.setattr(threads, "_LEAST_GRACE", 0)
    project.write("bot.py", "import threading\ndef answer(prompt): threading.Event().wait(30)")
    project.numbered(2)
    result = project.run("--llm-timeout=0.2", model="python:bot:answer")
    assert "an earlier call that timed out is still running" in result.records[1]["reason"]


FAULTY = """
def lookup(order):
    stock = {"A1": 3}
    return stock[order]
def target(prompt): return lookup("from target")
def check(exchange): return lookup("from check")
def mock(): return lookup("from mock")
"""


def test_an_exception_in_the_users_code_shows_its_traceback_and_stops_pdb_there(project, server):
    server.script = lambda call: calling(("find", {})) if call.prompt == "mock" else call.prompt
    project.write("app.py", FAULTY)
    project.write("stopper.py", DEBUGGER)
    project.write("eval_a.yaml", "models: [python:app:target]\ncases: [{prompt: a, expect: {keywords: a}}]")
    project.write(
        "eval_b.yaml",
        """
        models: [direct:bot]
        cases:
          - {prompt: a, expect: {python: "app:check"}}
          - prompt: mock
            tools: [{type: function, function: {name: find, parameters: {type: object}}}]
            mocks: {find: {function: "app:mock"}}
            expect: {keywords: a}
        """,
    )
    project.write(
        "test_a.py",
        """
        import pytest
        @pytest.mark.llm(models=["python:app:target"])
        def test_target(llm): llm("a")
        @pytest.mark.llm(models=["direct:bot"])
        @pytest.mark.llm_case
        def test_check(llm): llm("a").expect(python="app:check")
        """,
    )
    long = project.run("--tb=long", model=None)
    long.assert_outcomes(errors=5)
    texts = [error.text for error in long.junit.iter("error")]
    assert all(">       return stock[order]" in text and "user_code.py" not in text for text in texts)
    assert "prompt:" in texts[0]
    assert "stock[order]" not in project.run("--tb=no", model=None).text
    project.pytester.syspathinsert()
    stops = project.run("--pdb", "--pdbcls=stopper:Pdb", model=None).text
    assert [stops.count(f"stopped at {{'order': 'from {what}'") for what in ("target", "check", "mock")] == [2, 2, 1]


@pytest.mark.parametrize(
    ("test", "why"),
    [
        ("@pytest.fixture\ndef llm_target(): return str\ndef test_a(llm): llm('a')", "An `llm_target` fixture"),
        ("@pytest.mark.llm(models=['direct:bot'])\ndef test_a(llm): llm('a')", "name their own models"),
        ("def test_a(): pass", "uses the `llm` fixture"),
    ],
)
def test_a_model_that_no_selected_test_uses_is_refused(project, test, why):
    project.write("test_a.py", f"import pytest\n{test}")
    result = project.run(model="no/such-model")
    assert result.ret == 4
    assert "No selected test uses --llm-model" in result.text and why in result.text
    assert project.run("-o", "llm_model=no/such-model", model=None).ret == 0
