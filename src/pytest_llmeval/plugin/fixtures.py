"""Define the fixtures.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from ..api.call_log import CallLog
    from ..api.expect import ExpectFunction
    from ..api.llm import LLM, JudgeFunction
    from ..api.reprompt import RepromptFunction


# Session scope lets an override of any scope request it. It is still parametrized per item.
@pytest.fixture(scope="session")
def llm_target(request: pytest.FixtureRequest) -> object:
    """Return the chosen model. Override it with a target or a callable to use that for sheets, YAML and `llm`."""
    __tracebackhide__ = True
    if not hasattr(request, "param"):
        from ..core.errors import SetupError
        from .collection.models import NO_MODEL

        raise SetupError(f"{NO_MODEL} If you did choose one, name `llm` among the test's arguments.")
    return request.param


@pytest.fixture
def _llm_log(request: pytest.FixtureRequest) -> Iterator[CallLog]:
    """Keep the log of one test's calls, and close its chats afterwards."""
    from .execution.worker import worker_of

    log = worker_of(request.config).item_for(request.node).new_log()
    yield log
    log.close()


@pytest.fixture
def llm(_llm_log: CallLog, llm_target: object, request: pytest.FixtureRequest) -> LLM:
    """Ask the model: llm(prompt), await llm.ask(prompt), llm.batch(prompts), llm.chat(). Runs once per model."""
    __tracebackhide__ = True
    from ..api.llm import LLM
    from .execution.worker import worker_of

    worker = worker_of(request.config)
    item = worker.item_for(request.node)
    target = worker.targets.assign(item, llm_target)
    return LLM(_llm_log, item.stand_in or target)


@pytest.fixture
def judge(_llm_log: CallLog) -> JudgeFunction:
    """Ask the judge: `assert judge(reply, "Answers politely.")`. Raises CallError if it gives no verdict."""
    __tracebackhide__ = True
    from ..api.llm import JudgeFunction
    from ..core.errors import SetupError

    if not _llm_log.setup.check_setup.has_judge:
        raise SetupError("The `judge` fixture needs a judge. Pass --llm-judge NAME, or set `judge:` in llmeval.yaml.")
    return JudgeFunction(_llm_log)


@pytest.fixture
def llm_expect(_llm_log: CallLog) -> ExpectFunction:
    """Check any text, without a model: llm_expect(text, keywords=[...], words={"max": 60})."""
    from ..api.expect import ExpectFunction

    return ExpectFunction(_llm_log)


@pytest.fixture
def reprompt() -> RepromptFunction:
    """Ask again with feedback until the checks pass: `assert reprompt(llm, prompt, expect={...}).passed`."""
    from ..api.reprompt import RepromptFunction

    return RepromptFunction()
