"""The fixtures."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from .state import state_of

if TYPE_CHECKING:
    from ..engine.client import LLM, JudgeFunction, Trace
    from ..engine.reprompt_client import RepromptFunction

__all__ = ["_llm_trace", "judge", "llm", "llm_target", "reprompt"]


# Session scope lets an override of any scope request it. It is still parametrized per item.
@pytest.fixture(scope="session")
def llm_target(request: pytest.FixtureRequest) -> object:
    """The chosen model. Override it with a target or a callable to redirect sheets, YAML and `llm` alike."""
    __tracebackhide__ = True
    if not hasattr(request, "param"):
        from ..core.errors import SetupError
        from .models import NO_MODEL

        raise SetupError(f"{NO_MODEL} If you did choose one, name `llm` among the test's arguments.")
    return request.param


@pytest.fixture
def _llm_trace(request: pytest.FixtureRequest) -> Iterator[Trace]:
    trace = state_of(request.config).runner().trace_of(request.node)
    yield trace
    trace.close()


@pytest.fixture
def llm(_llm_trace: Trace, llm_target: object, request: pytest.FixtureRequest) -> LLM:
    """Asks the model: llm(prompt), llm.batch(prompts) and llm.chat(). The test runs once per model."""
    __tracebackhide__ = True
    from ..engine.client import LLM

    return LLM(_llm_trace, state_of(request.config).runner().target_of(request.node, llm_target))


@pytest.fixture
def judge(_llm_trace: Trace) -> JudgeFunction:
    """Asks the judge: `assert judge(reply, "Answers politely.")`. Raises if it gives no verdict."""
    __tracebackhide__ = True
    from ..core.errors import SetupError
    from ..engine.client import JudgeFunction

    if _llm_trace.scope.judge is None:
        raise SetupError("The `judge` fixture needs a judge. Pass --llm-judge NAME, or set `judge:` in llmeval.yaml.")
    return JudgeFunction(_llm_trace)


@pytest.fixture
def reprompt() -> RepromptFunction:
    """Asks again with feedback until the checks hold: `assert reprompt(llm, prompt, expect={...}).passed`."""
    from ..engine.reprompt_client import RepromptFunction

    return RepromptFunction()
