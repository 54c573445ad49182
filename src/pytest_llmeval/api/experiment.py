"""Run a classification experiment from a Python test."""

from __future__ import annotations

import functools
from dataclasses import dataclass, fields
from typing import Any

from ..calls.dispatcher import CountingCaller
from ..calls.target_settings import mode_for
from ..core.errors import CallError, SetupError
from ..core.model.details import add_experiment
from ..core.model.records import Outcome, Usage
from ..core.text import printable
from ..stats.scores import Scores
from ..suites.schema.arguments import validated
from ..suites.schema.keys import CLASSIFY
from .call_log import PendingCall
from .llm import LLM


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Experiment(Scores):
    """The result of `run_experiment`: its scores and each prediction."""

    predictions: dict[str, str | None]  # by example id
    description: str | None  # the description that i3 trained

    def __repr__(self) -> str:
        return f"<experiment: {self.correct} out of {self.total}>"


def run_experiment(llm: LLM, **settings: Any) -> Experiment:
    """Run one strategy of `classify:`, given as its keys. Fail the test if a score is below `expect`."""
    __tracebackhide__ = True
    from ..classify.plan import Plan
    from ..classify.scoring import details_of, scores_of
    from ..running.jobs.experiments import run_trial, warnings_of

    log, setup = llm.log, llm.log.setup
    if "model_name" in settings:
        raise SetupError(
            "`llm` is already the model, so remove `model_name`. To choose a model, use @pytest.mark.llm(models=[...])."
        )
    classes = {key: value for key, value in settings.items() if key.endswith("_strategy") and isinstance(value, type)}
    names = {key: value.__name__ for key, value in classes.items()}
    keys = validated(settings | names, CLASSIFY, setup.run_context.configs.schema) | classes
    plan = Plan(keys, setup.folder, setup.encoding_of)
    if len(plan.designs) > 1:
        raise SetupError("one call runs one `prompt_design_strategy`. For several, parametrize the test.")
    for warning in warnings_of(plan):
        setup.dispatcher.notify(warning)
    (strategy,) = plan.designs
    caller = CountingCaller(log.caller, Usage(), log.next_sample_key(strategy, plan.fingerprint))
    mode = mode_for(llm.target, {})
    work = functools.partial(run_trial, plan, strategy, setup, caller, llm.target, log.record, mode)
    trial, turn = PendingCall(log, work, asks_target=True).wait()
    log.record.samples[0].turns.append(turn)
    if turn.error:
        raise CallError(printable(turn.error))
    log.has_read_a_reply = True
    details = details_of([trial])
    add_experiment(log.record.details, details)
    if missed := [f"{check.name}: {check.reason}" for check in turn.checks if check.outcome is Outcome.FAIL]:
        raise AssertionError(printable("; ".join(missed) + "\n".join(details["story"])))
    scores = scores_of([trial])
    return Experiment(
        **{field.name: getattr(scores, field.name) for field in fields(Scores)},
        predictions={example["id"]: example["predicted"] for example in details["examples"]},
        description=details["description"],
    )
