"""--llm-max-calls and --llm-max-cost."""

import pytest

from tests.support.scripted import Raw


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_max_calls_is_used_in_full_and_never_exceeded(project, server, flags):
    project.numbered(30)
    result = project.run("--llm-max-calls=21", *flags)
    result.assert_outcomes(passed=21, errors=9)
    assert len(server.calls) == 21
    assert "the budget is used up (--llm-max-calls 21)" in result.text


def test_retries_count_against_the_budget(project, server):
    server.in_turn(Raw(500))
    project.numbered(1)
    project.run("--llm-max-calls=2").assert_outcomes(errors=1)
    assert len(server.calls) == 2


def test_prefetching_does_not_spread_the_budget_over_unfinished_cases(project, server):
    project.write(
        "eval_a.yaml", "repeat: 2\nexpect: {keywords: x}\ncases:\n" + "- turns: [{prompt: x}, {prompt: x}]\n" * 10
    )
    project.run("--llm-max-calls=12").assert_outcomes(passed=3, errors=7)


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_max_cost_is_exceeded_by_no_more_than_the_calls_in_flight(project, server, flags):
    project.write("llmeval.yaml", "targets: {bot: {type: direct, model: x, price: {input: 100000, output: 0}}}")
    project.numbered(30)
    result = project.run("--llm-max-cost=5", "--llm-concurrency=4", *flags, model="bot")
    assert 5 <= len(server.calls) <= 5 + 3
    result.assert_outcomes(passed=len(server.calls), errors=30 - len(server.calls))


def test_unknown_price_is_reported_before_the_first_call(project):
    project.numbered(1)
    project.run("--llm-max-cost=1").stdout.fnmatch_lines(["*The price of bot is unknown*", "eval_rows.csv .*"])
    assert "is unknown" not in project.run("--llm-max-cost=1", model="direct:gpt-4o").text
