"""Run one check on one reply, with no pytest run around it, for tests that need thousands."""

import asyncio
from pathlib import Path

from pytest_llmeval.checks import CHECK_TYPES
from pytest_llmeval.checks.runner import bind, run_checks
from pytest_llmeval.core.model.cases import CheckSpec
from pytest_llmeval.core.model.checks import CheckSetup, Exchange
from pytest_llmeval.core.model.messages import Reply


def result_of(expect, reply, labels=(), prompt=""):
    setup = CheckSetup(types={kind.name: kind for kind in CHECK_TYPES}, folder=Path(), labels=labels)
    (spec,) = (CheckSpec(name, value) for name, value in expect.items())
    exchange = Exchange(reply=Reply(reply) if isinstance(reply, str) else reply, prompt=prompt, caller=None)
    return asyncio.run(run_checks([bind(spec, setup)], exchange))[0]


def passes(expect, reply, labels=()):
    result = result_of(expect, reply, labels)
    assert result.outcome.name != "ERROR", result.reason
    return result.outcome.name == "PASS"


def misjudged(check, right, wrong, labels=()):
    """Return the replies that get the wrong verdict. `right` and `wrong` map each value of the check to replies."""
    return [
        (value, reply, result_of({check: value}, reply, labels).reason)
        for table, is_right in ((right, True), (wrong, False))
        for value, replies in table.items()
        for reply in replies
        if passes({check: value}, reply, labels) != is_right
    ]
