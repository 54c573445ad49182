"""Outages, quotas and hangs at the default settings. The clock is simulated, so minutes of waiting take no time."""

import asyncio
import collections
import random
import selectors
import time
from types import SimpleNamespace

import pytest

from pytest_llmeval import CallError, Fault, Reply, Request, Target, TargetType
from pytest_llmeval.calls.budget import LocalBudget
from pytest_llmeval.calls.dispatcher import Dispatcher
from pytest_llmeval.calls.options import Options
from pytest_llmeval.core.model.targets import TargetSpec
from pytest_llmeval.core.secrets import Secrets
from pytest_llmeval.targets.transport.faults import status_error

HANG = object()


class SkippingSelector(selectors.SelectSelector):
    """Moves the clock where the loop would sleep."""

    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "nothing will ever wake the loop"
        self.now += timeout + 1e-6
        return []


@pytest.fixture
def simulate(monkeypatch):
    """Return a function that asks `cases` prompts of a simulated provider.

    The provider is a function of the prompt that returns a status, an error, HANG or None.
    """

    def simulate(provider, cases, *, at_once=64, **options):
        random.seed(0)
        selector = SkippingSelector()
        run = SimpleNamespace(errors={}, attempts=[], statuses=[])

        class Bot(Target):
            async def send(self, request):
                run.attempts.append((time.monotonic(), int(request.prompt)))
                fault = provider(int(request.prompt))
                await asyncio.sleep({None: 0.5, HANG: 1e6}.get(fault, 0.01))
                run.statuses += dispatcher.statuses
                if fault:
                    raise status_error(fault, "", {}) if isinstance(fault, int) else fault
                return Reply("ok")

        async def ask(prompts):
            for prompt in prompts:
                try:
                    await dispatcher.ask(spec, Request(parts=(str(prompt),)))
                except CallError as error:
                    run.errors[prompt] = str(error)

        async def ask_all():
            prompts = iter(range(cases))
            await asyncio.gather(*(ask(prompts) for _ in range(at_once)))

        types, spec = {"bot": TargetType("bot", lambda setup: Bot())}, TargetSpec("bot", "bot")
        dispatcher = run.dispatcher = Dispatcher(Options(**options), types, Secrets(), LocalBudget(None, None))
        loop = asyncio.SelectorEventLoop(selector)
        with monkeypatch.context() as patch:
            patch.setattr(time, "monotonic", lambda: selector.now)
            loop.run_until_complete(ask_all())
        loop.close()
        run.seconds = selector.now
        return run

    return simulate


def between(start, end, fault):
    return lambda prompt: fault if start <= time.monotonic() < end else None


@pytest.mark.parametrize("fault", [503, 500, 429, CallError("refused", Fault.UNREACHABLE)], ids=str)
def test_an_outage_is_waited_out_with_one_call_at_a_time(simulate, fault):
    run = simulate(between(3, 23, fault), 500)
    assert not run.errors
    assert len(run.attempts) < 500 + 50
    assert run.seconds < 500 * 0.5 / 16 + 20 + 8
    assert max(status.in_flight for status in run.statuses if status.seconds_waited > 1) == 1


@pytest.mark.parametrize("cases", [1, 20])
def test_outage_during_a_single_call_is_waited_out(simulate, cases, capsys):
    run = simulate(between(0, 60, 503), cases, at_once=1)
    assert not run.errors
    run.dispatcher.preloader.waiting.serve()
    assert capsys.readouterr().err.count("bot: waiting for it to answer again, for up to 120 s. HTTP 503") == 2


@pytest.mark.parametrize("at_once", [1, 64])
@pytest.mark.parametrize(("most", "seconds"), [(60, 60), (3, 60), (1, 1), (1, 20), (10, 1)])
def test_a_rate_limit_with_no_retry_after_loses_no_case(simulate, most, seconds, at_once):
    taken = collections.deque(maxlen=most)

    def provider(prompt):
        if len(taken) == most and time.monotonic() - taken[0] < seconds:
            return 429
        return taken.append(time.monotonic())

    run = simulate(provider, 120, at_once=at_once)
    assert not run.errors
    assert run.seconds < 1.6 * max(120 / most * seconds, 120 * 0.5 / min(at_once, 16))


@pytest.mark.parametrize("faults", [(429, 500), (429,), (503,)], ids=str)
@pytest.mark.parametrize("concurrency", [16, 100])
def test_random_faults_lose_no_case_and_little_time(simulate, faults, concurrency):
    dice = random.Random(0)
    provider = lambda prompt: dice.choice(faults) if dice.random() < 0.3 else None  # noqa: E731
    run = simulate(provider, 1000, at_once=4 * concurrency, concurrency=concurrency)
    assert not run.errors
    assert run.seconds < 1000 * 0.5 / concurrency + 8


def test_a_long_retry_after_holds_all_calls(simulate):
    run = simulate(between(1, 27, status_error(429, '{"error": {"details": [{"retryDelay": "26s"}]}}', {})), 100)
    assert not run.errors
    assert not [at for at, _ in run.attempts if 2 < at < 27]
    assert "its rate limit to reset" in {status.waiting_for for status in run.statuses}


def test_an_outage_that_does_not_end_is_given_up(simulate):
    run = simulate(between(1, 1e9, 503), 500)
    assert 120 < run.seconds < 130
    assert len(run.attempts) < 120
    assert "gave up after 12" in run.errors[499]


@pytest.mark.parametrize(("at_once", "minutes"), [(64, 5), (1, 13)])
def test_a_target_that_answered_and_then_hangs_is_stopped(simulate, at_once, minutes):
    run = simulate(lambda prompt: HANG if prompt else None, 200, at_once=at_once)
    assert len(run.errors) == 199
    assert run.seconds < 60 * minutes


@pytest.mark.parametrize("at_once", [1, 64])
@pytest.mark.parametrize("fault", [500, 503, 429, HANG], ids=["500", "503", "429", "hang"])
def test_request_that_always_fails_affects_only_its_own_case(simulate, fault, at_once):
    run = simulate(lambda prompt: fault if prompt in (0, 50, 51) else None, 200, at_once=at_once)
    assert sorted(run.errors) == [0, 50, 51]


def test_many_requests_that_always_fail_get_their_retries_and_no_more(simulate):
    run = simulate(lambda prompt: 500 if prompt % 10 == 0 else None, 200)
    assert (len(run.errors), len(run.attempts)) == (20, 180 + 20 * 4)


def test_no_retries_means_no_waiting(simulate):
    run = simulate(lambda prompt: 503 if prompt < 50 else None, 100, retries=0)
    assert (len(run.errors), len(run.attempts)) == (50, 100)
    assert run.seconds < 3


def test_a_dead_address_fails_fast(simulate):
    run = simulate(lambda prompt: CallError("refused", Fault.UNREACHABLE), 500)
    assert len(run.errors) == 500
    assert run.seconds < 5


GOOGLE_KEY = '[{"error": {"message": "API key not valid.", "details": [{"reason": "API_KEY_INVALID"}]}}]'
GOOGLE_QUOTA = '{"error": {"message": "You exceeded your current quota", "details": [{"%s": "%s"}]}}'


@pytest.mark.parametrize(
    ("status", "body", "headers", "fault"),
    [
        (400, GOOGLE_KEY, {}, Fault.FATAL),
        (400, '{"error": {"message": "You have reached your specified API usage limits."}}', {}, Fault.FATAL),
        (400, '{"error": {"message": "Your credit balance is too low to access the API."}}', {}, Fault.FATAL),
        (403, '{"error": {"message": "Flagged: what is my credit balance?"}}', {}, Fault.PERMANENT),
        (403, '{"error": {"metadata": {"flagged_input": "Your credit balance is too low"}}}', {}, Fault.PERMANENT),
        (402, "", {}, Fault.FATAL),
        (402, "", {"Retry-After": "2"}, Fault.THROTTLED),
        (429, GOOGLE_QUOTA % ("retryDelay", "26s"), {}, Fault.THROTTLED),
        (429, GOOGLE_QUOTA % ("quotaId", "RequestsPerDayPerProject"), {"Retry-After": "9"}, Fault.FATAL),
        (429, '{"error": {"message": "Request too large for gpt-4o on tokens per min"}}', {}, Fault.PERMANENT),
        (529, "", {}, Fault.UNAVAILABLE),
    ],
)
def test_each_http_refusal_is_retried_or_not_as_its_kind_needs(status, body, headers, fault):
    assert status_error(status, body, headers).fault is fault
