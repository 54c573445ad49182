"""Run reprompting outside pytest, without writing anything to disk."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import logging
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from string import Template
from typing import Any, Self

from ..calls import replies
from ..calls.options import Options
from ..core.concurrency.retrying import retrying
from ..core.concurrency.threads import WaitingThread
from ..core.errors import CallError, Fault, SetupError
from ..core.model.checks import Exchange
from ..core.model.messages import Reply
from ..core.registry import as_list
from ..core.text import printable, shorten
from ..reprompting.config import DetectorSpec, RepromptingConfig
from ..reprompting.loop import RepromptLoop
from ..reprompting.reprompter import Reprompter
from ..reprompting.result import RepromptHistory, TelemetryLogger, entries_for
from ..running.detectors import GROUNDEDNESS, TOXICITY, asks_judge, detectors_from, instructions_from
from ..running.file_context import FileContext
from ..running.run_context import RunContext, installed_registry

LlmFn = Callable[[Template, str, str, str], Any]


def template_of(prompt: str, system: str, context: str, query: str) -> Template:
    """Return the prompt as a Template with all three placeholders, and with any other `$` escaped."""
    head = "${system_prompt}" + ("\n\n" if system else "")
    head += "Context:\n${context}\n\n" if context else "${context}"
    found = re.search(rf"(?m)^{re.escape(query)}$", prompt) or re.search(re.escape(query), prompt)
    pieces = (prompt[: found.start()], prompt[found.end() :]) if found else (prompt,)
    return Template(head + "${user_query}".join(piece.replace("$", "$$") for piece in pieces))


class LlmFunction:
    """The user's `llm_fn`. It runs on the thread that started the pipeline, where its connections live."""

    def __init__(self, function: LlmFn, system: str, context: str, query: str, retries: int) -> None:
        self._function, self._values, self._retries = function, (system, context, query), retries
        self.waiting = WaitingThread()

    async def ask(self, prompt: str, number: int) -> Reply:
        """Ask `llm_fn` for a reply, with retries."""
        started = time.perf_counter()
        once = functools.partial(self._once, template_of(prompt, *self._values))
        reply = await retrying("llm_fn", once, self._retries)
        return replies.finished(reply, {}, (time.perf_counter() - started) * 1000)

    async def _once(self, template: Template) -> Reply:
        """Call `llm_fn` once, and return its text as a usable reply."""
        text = await self.waiting.run(functools.partial(self._function, template, *self._values))
        if inspect.isawaitable(text):
            text = await text
        if text is None:
            raise CallError("llm_fn returned None. It must return the reply as text.", Fault.TRANSIENT)
        if not isinstance(text, str | Reply):
            raise CallError(f"llm_fn returned {type(text).__name__}, not text: {shorten(repr(text))}")
        reply = Reply(str(text))
        try:
            replies.require_usable(replies.finished(reply, {}, None))
        except CallError as error:
            raise CallError(f"llm_fn gave no answer: {error}", Fault.TRANSIENT) from None
        return reply


_log = logging.getLogger("pytest_llmeval")


class RepromptingPipeline:
    """Asks `llm_fn`, and asks again with feedback while a detector objects.

    In a `with` block, its runs share the judge's connections and loaded models. Otherwise each run has its own.
    """

    def __init__(
        self,
        llm_fn: LlmFn,
        config: RepromptingConfig | None = None,
        *,
        reprompter: Reprompter | None = None,
        telemetry: TelemetryLogger | None = None,
    ) -> None:
        _require_four_arguments(llm_fn)
        if not isinstance(config, RepromptingConfig | None):
            raise SetupError(f"the configuration must be a RepromptingConfig, not {type(config).__name__}.")
        self._llm_fn, self._config = llm_fn, config or RepromptingConfig()
        self._reprompter, self._telemetry = reprompter or Reprompter(), telemetry
        self._kept: FileContext | None = None
        self._closing = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self._kept = self._closing.enter_context(self._new_setup())
        return self

    def __exit__(self, *exception: object) -> None:
        self._kept = None
        self._closing.close()

    def run(
        self,
        user_query: str,
        system_prompt: str | None = None,
        context: str | None = None,
        user_instructions: Sequence[str] | None = None,
    ) -> dict[str, Any]:
        """Return the best reply to `user_query`.

        Raises SetupError for unusable input, and CallError if not even one reply could be checked.
        """
        if not isinstance(user_query, str) or not user_query.strip():
            raise SetupError(f"`user_query` must be text that is not empty, not {user_query!r}.")
        for name, value in (("system_prompt", system_prompt), ("context", context)):
            if not isinstance(value, str | None):
                raise SetupError(f"`{name}` must be text, not {type(value).__name__}. Join several parts into one.")
        instructions = instructions_from(user_instructions)
        with contextlib.nullcontext(self._kept) if self._kept else self._new_setup() as setup:
            try:
                history = self._reprompt(setup, user_query, system_prompt or "", context or "", instructions)
            except CallError as error:
                raise error.reworded(setup.run_context.secrets.mask(str(error))) from error.__cause__
            finally:
                while setup.dispatcher.warnings:
                    _log.warning("%s", printable(setup.dispatcher.warnings.pop(0)))
            return self._result(history, setup)

    @contextlib.contextmanager
    def _new_setup(self) -> Iterator[FileContext]:
        """Open a run context for the working directory, and close it afterwards."""
        options = Options(judges=as_list(self._config.judge), retries=self._config.detector_retries, cache="off")
        run_context = RunContext(options, installed_registry())
        try:
            here = Path.cwd() / "llmeval.yaml"
            settings = run_context.configs.settings_for(here)
            # the judge's controls would cost more calls at every run than the run itself
            if settings.judge_controls is None:
                settings = dataclasses.replace(settings, judge_controls="off")
            _ = run_context.loop  # made here, before two threads can each make their own
            yield FileContext(run_context, Path.cwd(), settings)
        finally:
            run_context.close(interrupted=isinstance(sys.exception(), KeyboardInterrupt))

    def _reprompt(
        self, setup: FileContext, query: str, system: str, context: str, instructions: Sequence[str]
    ) -> RepromptHistory:
        """Build the detectors, and run the loop."""
        config, run_context = self._config, setup.run_context
        named: Sequence[DetectorSpec] | None = config.detectors
        if named is None:
            named = [GROUNDEDNESS, TOXICITY] if setup.judge else []
            if setup.classifier:
                named = [GROUNDEDNESS]
        if not context.strip():
            named = [spec for spec in named if spec != GROUNDEDNESS]
        detectors = detectors_from(named, instructions, setup, config.detector_retries)
        if not detectors:
            setup.dispatcher.notify("The reply is not checked: reprompting has no judge, or no detector that applies.")
        if asks_judge(detectors):
            run_context.loop.run(setup.prepare_judge())

        def exchange_of(reply: Reply) -> Exchange:
            return Exchange(
                reply=reply, caller=setup.dispatcher, prompt=query, system=system or None, context=context or None
            )

        def emit(entry: dict[str, Any]) -> None:
            try:
                if self._telemetry:
                    self._telemetry.emit(run_context.secrets.mask_all(entry))
            except Exception:  # noqa: BLE001  (a broken log must not cost the reply)
                _log.exception("The telemetry logger failed.")

        loop = RepromptLoop(
            detectors=detectors, config=config, instructions=instructions, reprompter=self._reprompter, emit=emit
        )
        model = LlmFunction(self._llm_fn, system, context, query, config.model_retries)
        work = run_context.loop.start(loop.run(query, model.ask, exchange_of))
        return run_context.loop.wait(work, serving=model.waiting)

    def _result(self, history: RepromptHistory, setup: FileContext) -> dict[str, Any]:
        """Turn the loop's history into the mapping that `run` returns."""
        secrets = setup.run_context.secrets
        report: dict[str, Any] = {}
        if history.error:
            report["error"] = secrets.mask(str(history.error))
            if history.best.unmeasured:
                raise CallError(report["error"], partial=history.best.reply)
            _log.warning("Reprompting stopped early: %s", printable(report["error"]))
        if self._config.return_telemetry:
            report["telemetry"] = entries_for(history.iterations, history.stop_reason)
        if self._config.return_summary:
            report["summary"] = history.summary
        return {"best_response": history.best.reply.text, **secrets.mask_all(report)}


def run_reprompting_pipeline(
    llm_fn: LlmFn,
    user_query: str,
    system_prompt: str | None = None,
    context: str | None = None,
    user_instructions: Sequence[str] | None = None,
    reprompting_config: RepromptingConfig | None = None,
) -> dict[str, Any]:
    """Ask `llm_fn(template, system_prompt, context, user_query)`, and ask again with feedback while a check fails.

    Returns `best_response`; `telemetry` and `summary` if the configuration asks; `error` if a later iteration failed.
    """
    return RepromptingPipeline(llm_fn, reprompting_config).run(user_query, system_prompt, context, user_instructions)


def _require_four_arguments(llm_fn: LlmFn) -> None:
    """Refuse an `llm_fn` that cannot take the four arguments."""
    try:
        inspect.signature(llm_fn).bind(*range(4))
    except TypeError:
        raise SetupError("`llm_fn` must be a function of (template, system_prompt, context, user_query).") from None
    except ValueError:  # some built-ins have no signature
        return
