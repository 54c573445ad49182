"""Backing off, slowing down and giving up."""

import itertools
import random
import time

from tests.support.scripted import Raw


def test_retry_after_is_honoured(project, server):
    server.in_turn(Raw(429, headers={"Retry-After": "1"}), "w0")
    project.numbered(1)
    result = project.run()
    result.assert_outcomes(passed=1)
    assert server.calls[1].at - server.calls[0].at >= 1


def test_with_many_faults_every_case_is_judged_and_none_twice(project, server):
    dice, answered = random.Random(0), []

    def script(call):
        if dice.random() < 0.3:
            return Raw(dice.choice([429, 500]))
        answered.append(call.prompt)
        return call.prompt

    server.script = script
    project.numbered(30)
    project.run("--llm-retries=20").assert_outcomes(passed=30)
    assert len(answered) == len(set(answered)) == 30


def test_fewer_calls_are_in_flight_while_a_provider_throttles(project, server):
    def script(call):
        if server.in_flight > 4:
            return Raw(429)
        time.sleep(0.05)
        return call.prompt

    server.script = script
    project.numbered(80)
    project.run("--llm-retries=6").assert_outcomes(passed=80)
    assert len(server.calls) < 80 * 1.6


def test_requests_per_minute_limits_the_rate_of_calls(project, server):
    project.write("llmeval.yaml", "targets: {bot: {type: direct, model: x, requests_per_minute: 300}}")
    project.numbered(5)
    started = time.monotonic()
    project.run(model="bot").assert_outcomes(passed=5)
    assert all(call.at - started >= 0.2 * index for index, call in enumerate(server.calls))


def test_a_rejected_key_stops_that_target_and_no_other(project, server):
    server.script = lambda call: Raw(401) if call.model == "locked" else call.prompt
    project.numbered(40)
    result = project.run("--llm-model=direct:locked", "--llm-concurrency=2", "-rN")
    result.assert_outcomes(passed=40, errors=40)
    assert sum(call.model == "locked" for call in server.calls) <= 2
    assert result.text.count("the key was rejected") == 1


def test_a_target_that_never_answers_is_given_up(project, server):
    server.delay = 600
    project.numbered(30)
    project.run("--llm-timeout=0.1", "--llm-retries=0", "--llm-concurrency=1").assert_outcomes(errors=30)
    assert len(server.calls) <= 5


def test_one_bad_request_does_not_stop_the_target(project, server):
    count = itertools.count()
    server.script = lambda call: Raw(403) if next(count) == 0 else call.prompt
    project.numbered(5)
    project.run("--llm-concurrency=1").assert_outcomes(passed=4, errors=1)
