"""Many calls in flight, with pytest's semantics intact."""

import json
import random
import threading
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.scripted import Raw


def meeting(server, count):
    """Make the server answer only once `count` calls are in flight together."""
    barrier = threading.Barrier(count, timeout=20)
    server.script = lambda call: (barrier.wait(), call.prompt)[1]


def test_calls_overlap_across_files_and_models_and_results_keep_their_order(project, server):
    meeting(server, 12)
    project.numbered(3, "a/eval_a.csv")
    project.numbered(3, "b/eval_b.csv")
    result = project.run("--llm-model=two=direct:two", "--llm-retries=0")
    result.assert_outcomes(passed=12)
    assert [r["nodeid"] for r in result.records] == [
        f"{name}/eval_{name}.csv::r{row}[{model}]" for name in "ab" for row in range(3) for model in ("two", "bot")
    ]


def test_judge_calls_overlap_too(project, server):
    barrier = threading.Barrier(4, timeout=20)
    verdict = '{"reason": "fine", "pass": true}'
    server.script = lambda call: (barrier.wait(), verdict)[1] if call.model == "j" else call.prompt
    project.write("eval_a.yaml", "judge_controls: 'off'\nexpect: {rubric: kind}\ncases:\n" + "- prompt: x\n" * 4)
    project.run("--llm-judge=direct:j", "--llm-retries=0").assert_outcomes(passed=4)


@pytest.mark.parametrize("limit", [1, 3])
def test_concurrency_limit_is_never_exceeded(project, server, limit):
    server.delay = 0.05
    project.numbered(12)
    project.run(f"--llm-concurrency={limit}").assert_outcomes(passed=12)
    assert server.peak <= limit


def test_deselected_and_skipped_rows_cost_no_call(project, server):
    project.write(
        "conftest.py",
        """
        import pytest

        def pytest_collection_modifyitems(items):
            marks = [pytest.mark.skip, pytest.mark.skipif("1 < 2"), pytest.mark.xfail(run=False)]
            for item, mark in zip(items[1:], marks):
                item.add_marker(mark)
        """,
    )
    project.numbered(6)
    project.run("-k", "not r5").assert_outcomes(passed=2, skipped=2, xfailed=1, deselected=1)
    assert sorted(server.prompts) == ["say w0", "say w4"]


def test_exitfirst_wastes_few_calls_and_keeps_the_replies_it_paid_for(project, server):
    server.delay = 0.05
    project.numbered(200, failing=[5])
    project.run("-x").assert_outcomes(passed=5, failed=1)
    assert len(server.calls) <= 12
    assert len(list(project.path.glob(".llmeval-cache/*/*.json"))) == len(server.calls)


def test_last_failed_asks_only_the_failed_rows(project, server):
    project.numbered(5, failing=[1, 3])
    project.run()
    project.run("--lf").assert_outcomes(failed=2)
    assert sorted(server.prompts[5:]) == ["say w1", "say w3"]


def test_a_rerun_asks_again(project, server):
    server.in_turn("no", "w0")
    project.numbered(1)
    result = project.run("-p", "rerunfailures", "--reruns=2")
    assert (result.ret, [(r["attempt"], r["outcome"]) for r in result.records]) == (0, [(0, "FAIL"), (1, "PASS")])
    result.stdout.fnmatch_lines(["bot * 1 * 30  unknown"])


def test_a_function_scoped_target_answers_its_own_row(project):
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture
        def llm_target(request):
            return lambda prompt: "w" + request.node.name[1:]
        """,
    )
    project.numbered(20)
    result = project.run(model=None)
    result.assert_outcomes(passed=20)
    assert "one at a time, because the fixture `llm_target`" in result.text


def test_a_wider_fixture_is_set_up_before_the_calls_that_depend_on_it(project):
    project.write("state.py", "now = None\nasync def bot(prompt): return now")
    project.write(
        "conftest.py",
        """
        import pytest, state

        @pytest.fixture(scope="module", autouse=True)
        def which(request):
            state.now = request.path.stem
        """,
    )
    for name in ("eval_a", "eval_b"):
        project.write(f"{name}.yaml", f"expect: {{equals: {name}}}\ncases:\n" + "- prompt: x\n" * 5)
    project.run(model="python:state:bot").assert_outcomes(passed=10)


@pytest.mark.parametrize("module", ["conftest", "helpers"])
def test_rows_that_a_hook_skips_cost_no_call(project, server, module):
    project.write("conftest.py", "pytest_plugins = ['helpers']")
    project.write(
        f"{module}.py", "import pytest\ndef pytest_runtest_setup(item):\n    if 'r1' in item.name: pytest.skip()"
    )
    project.numbered(3)
    project.run().assert_outcomes(passed=2, skipped=1)
    assert len(server.calls) == 2


PAYMENTS = """
import pytest, gateway
{}
    gateway.is_fake = True
    yield
    gateway.is_fake = False
"""
AROUND_EACH_TEST = [
    "@pytest.fixture(autouse=True)\ndef fake_payments():",
    "@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_call():",
]


@pytest.mark.parametrize("around", AROUND_EACH_TEST, ids=["fixture", "hook"])
def test_an_installed_plugin_is_not_taken_to_be_harmless(project, around):
    project.write("site-packages/acme.py", PAYMENTS.format(around))
    project.write(
        "site-packages/gateway.py",
        """
        import asyncio
        is_fake, busy = False, []
        async def pay(prompt):
            busy.append(prompt)
            await asyncio.sleep(0.01)
            return prompt if is_fake and busy.pop() and not busy else "real"
        """,
    )
    project.pytester.syspathinsert(project.path / "site-packages")
    project.numbered(10)
    result = project.run("-p", "acme", model="python:gateway:pay")
    result.assert_outcomes(passed=10)
    assert "add `concurrent: true`" in result.text


@pytest.mark.parametrize("fixture", ["@pytest.fixture(autouse=True)\ndef db(): yield", ""])
def test_concurrent_true_lets_rows_overlap_inside_fixtures_and_hooks(project, server, fixture):
    meeting(server, 4)
    project.write("conftest.py", f"import pytest\n{fixture}\ndef pytest_runtest_setup(): pass")
    project.write("llmeval.yaml", "concurrent: true")
    project.numbered(4)
    project.run("--llm-retries=0").assert_outcomes(passed=4)


def test_under_concurrent_true_a_function_scoped_target_still_answers_only_its_own_row(project):
    project.write(
        "conftest.py",
        """
        import pytest
        @pytest.fixture
        def llm_target(request):
            return lambda prompt: open("calls", "a").write("x") and "w" + request.node.name[1:]
        """,
    )
    project.write("llmeval.yaml", "concurrent: true")
    project.numbered(5)
    project.run(model=None).assert_outcomes(passed=5)
    assert (project.path / "calls").read_text() == "x" * 5


CASES = st.lists(
    st.fixed_dictionaries(
        {"prompt": st.sampled_from(["yes", "no", "fault", "yes and no"])},
        optional={
            "expect": st.sampled_from([{"keywords": "yes"}, {"not": {"keywords": "no"}}]),
            "skip": st.booleans(),
            "xfail": st.booleans(),
            "repeat": st.integers(1, 3),
        },
    ),
    min_size=2,
    max_size=12,
)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cases=CASES, concurrency=st.integers(2, 32), flags=st.sampled_from([[], ["-x"], ["-k", "yes"]]))
def test_outcomes_are_the_same_at_any_concurrency(project, server, cases, concurrency, flags):
    dice = random.Random(0)

    def script(call):
        time.sleep(dice.random() / 50)
        return Raw(400) if call.prompt == "fault" else call.prompt

    server.script = script
    project.write("eval_a.yaml", json.dumps({"cases": cases}))
    serial, parallel = (
        project.run(f"--llm-concurrency={n}", "--llm-model=direct:two", *flags) for n in (1, concurrency)
    )
    assert (serial.ret, list(serial.junit_kinds.items())) == (parallel.ret, list(parallel.junit_kinds.items()))
    assert [r["reason"] for r in serial.records] == [r["reason"] for r in parallel.records]
