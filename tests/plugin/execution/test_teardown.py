"""No user code starts or goes on once the fixtures that it started under are torn down."""

import signal
import subprocess
import sys
import time

import pytest

# Each call notes its start and its end. All but the first two last until a test has failed, and a while longer.
CONFTEST = """
import asyncio, os, pathlib, sys, threading, time, pytest
from pytest_llmeval import Reply, Target

def note(event):
    with open(f"events-{os.getpid()}", "a") as file: file.write(event + "\\n")

failed = threading.Event()

def pytest_runtest_makereport(call):
    if call.excinfo: failed.set()

def slow(prompt):
    note("start")
    if prompt == "say w2":  # it fails, but only once a later row is under way
        while pathlib.Path(f"events-{os.getpid()}").read_text().count("start") < 4: time.sleep(0.01)
    elif prompt not in ("say w0", "say w1"):
        try:
            failed.wait(0 if prompt == "late" else 60)
            time.sleep(0.6)
        finally:  # where it runs in place, the timeout interrupts it
            note("end")
        return prompt
    note("end")
    return prompt

async def in_a_thread(prompt): return await asyncio.to_thread(slow, prompt)

async def slow_to_cancel(prompt):
    try: return await in_a_thread(prompt)
    finally:
        await asyncio.sleep(0.7 * (prompt > "say w2"))
        note("cleanup")

@pytest.fixture(scope="SCOPE", autouse=True)
def mocks():
    yield
    note("teardown")
    time.sleep(0.9)  # whatever still runs would end now

@pytest.fixture(scope="session")
def llm_target(): return {"type": "python", "function": "conftest:TARGET", "concurrency": 8}
"""


def prepare(project, target="slow", scope="session", more=""):
    project.write("conftest.py", CONFTEST.replace("SCOPE", scope).replace("TARGET", target) + more)


def assert_teardown_came_last(project):
    logs = [path.read_text().split() for path in project.path.glob("events-*")]
    assert logs
    for events in logs:
        assert events.index("teardown") == len(events) - 1
        assert events.count("start") == events.count("end")


@pytest.mark.parametrize("target", ["slow", "in_a_thread", "slow_to_cancel"])
def test_calls_end_before_teardown_under_exitfirst(project, target):
    prepare(project, target)
    project.numbered(12, failing={2})
    result = project.run("-x", "--llm-cache=off", model=None)
    result.assert_outcomes(passed=2, failed=1)
    assert_teardown_came_last(project)
    assert "which cannot be stopped, before the fixture `mocks` is torn down" in result.text


def test_calls_end_before_teardown_after_pytest_exit(project):
    prepare(project, more="def pytest_runtest_logreport(report):\n    if report.failed: pytest.exit('enough')")
    project.numbered(12, failing={2})
    assert project.run("--llm-cache=off", model=None).ret == 2
    assert_teardown_came_last(project)


@pytest.mark.parametrize("scope", ["function", "module"])
def test_call_that_timed_out_ends_before_teardown(project, scope):
    prepare(project, scope=scope)
    project.csv("eval_a.csv", ["Prompt", "Expected Keywords"], ["late", "late"])
    project.run("--llm-timeout=0.05", model=None).assert_outcomes(errors=1)
    assert_teardown_came_last(project)


IN_A_POOL = """
import concurrent.futures
pool = concurrent.futures.ThreadPoolExecutor()
async def in_a_pool(prompt): return await asyncio.get_running_loop().run_in_executor(pool, slow, prompt)
"""
FROM_AN_ASYNC_FIXTURE = """
@pytest.fixture(scope="session")
def anyio_backend(): return "asyncio"

@pytest.fixture(scope="session")
async def llm_target(anyio_backend): yield in_a_thread
"""


@pytest.mark.parametrize("more", [IN_A_POOL, FROM_AN_ASYNC_FIXTURE], ids=["own pool", "fixture's loop"])
def test_thread_started_by_an_async_target_ends_before_teardown(project, more):
    prepare(project, target="in_a_pool", scope="module", more=more)
    project.csv("eval_a.csv", ["Prompt", "Expected Keywords"], ["late", "late"])
    result = project.run("--llm-timeout=0.05", model=None, subprocess=True)
    assert "timed out" in result.record["reason"]
    assert_teardown_came_last(project)


def test_calls_end_before_teardown_of_a_fixture_requested_during_the_test(project):
    project.write("conftest.py", CONFTEST.replace('"SCOPE", autouse=True', '"module"').replace("TARGET", "slow"))
    project.write("test_it.py", "def test_it(llm, request):\n    request.getfixturevalue('mocks')\n    llm('late')")
    project.run("--llm-timeout=0.05", model=None).assert_outcomes(errors=1)
    assert_teardown_came_last(project)


@pytest.mark.parametrize("define", ["def", "async def"])
def test_prefetched_tests_end_before_the_teardown(project, define):
    prepare(project)
    call = "await asyncio.to_thread(slow, prompt)" if "async" in define else "slow(prompt)"
    project.write(
        "test_it.py",
        f"""
        import asyncio, pytest
        from conftest import slow
        @pytest.mark.llm_case(concurrent=True)
        @pytest.mark.parametrize("prompt", [f"say w{{i}}" for i in range(9)])
        {define} test_it(prompt):
            {call}
            assert prompt != "say w2"
        """,
    )
    assert project.run("-x", model=None).ret == 1
    assert_teardown_came_last(project)


def test_calls_end_before_teardown_under_xdist(project):
    prepare(project)
    project.numbered(12, failing={2})
    assert project.run("-x", "-n1", "--llm-cache=off", model=None).outcomes["r2"] == "FAIL"
    assert_teardown_came_last(project)


def test_a_test_is_not_started_under_another_modules_fixture(project):
    project.write("state.py", "mocked = False")
    case = (
        "@pytest.mark.llm_case(concurrent=True)\ndef test_it(llm): assert (llm('a').text, state.mocked) == ('a', {})\n"
    )
    fixture = """
@pytest.fixture(scope="module")
def mocks():
    state.mocked = True
    yield
    state.mocked = False
def test_first(mocks): pass
"""
    project.write("test_a.py", "import pytest, state\n" + fixture + case.format(True))
    project.write("test_b.py", "import pytest, state\n" + case.format(False))
    project.run().assert_outcomes(passed=3)


def test_a_target_object_is_closed_before_its_fixture_ends(project):
    more = """
class Bot(Target):
    async def send(self, request): return Reply(request.prompt)
    async def close(self): note("close")
@pytest.fixture(scope="module")
def llm_target(mocks): return Bot()
"""
    prepare(project, scope="module", more=more)
    project.numbered(2)
    project.run(model=None).assert_outcomes(passed=2)
    assert next(project.path.glob("events-*")).read_text().split() == ["close", "teardown"]


def test_hung_call_is_not_waited_for_if_no_fixture_has_a_teardown(project, monkeypatch):
    monkeypatch.setattr("pytest_llmeval.core.concurrency.threads._LEAST_GRACE", 0)
    project.write(
        "conftest.py",
        """
        import threading, pytest
        release = threading.Event()
        def pytest_unconfigure(): release.set()
        @pytest.fixture(scope="session")
        def llm_target(): return lambda prompt: release.wait()
        """,
    )
    project.numbered(1)
    project.run("--llm-timeout=0.05", "--llm-cache=off", model=None).assert_outcomes(errors=1)


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_waits_and_a_second_one_exits_with_no_teardown(project, presses):
    more = """
def held(prompt):
    note("start")
    for _ in range(6000):  # so that this test fails, and does not hang, if the message never comes
        if not os.path.exists("go"): time.sleep(0.02)
    note("end")
"""
    prepare(project, "held", more=more)
    project.numbered(1)
    with subprocess.Popen(
        [sys.executable, "-m", "pytest"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        events = project.path / f"events-{process.pid}"
        while process.poll() is None and not events.exists():
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert any("Press Ctrl-C again to exit at once" in line for line in process.stderr)
        if presses == 2:
            process.send_signal(signal.SIGINT)
        else:
            (project.path / "go").touch()
        assert process.wait(60) == 2
    assert events.read_text().split() == (["start", "end", "teardown"] if presses == 1 else ["start"])
