"""Reprompting outside pytest."""

import asyncio
import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_llmeval import (
    CallError,
    Reprompter,
    RepromptingConfig,
    RepromptingPipeline,
    SetupError,
    TelemetryLogger,
    Verdict,
    run_reprompting_pipeline,
)
from tests.support.scripted import Raw

pytestmark = pytest.mark.usefixtures("project")
BRIEF = {"words": {"max": 2}}


class Model:
    """An llm_fn that gives these replies in turn, or raises them."""

    def __init__(self, *replies):
        self.replies, self.prompts = list(replies), []

    def __call__(self, template, system_prompt, context, user_query):
        assert set(template.get_identifiers()) == {"system_prompt", "context", "user_query"}
        self.prompts.append(template.substitute(system_prompt=system_prompt, context=context, user_query=user_query))
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if isinstance(reply, Exception):
            raise reply
        return reply


def run(model, *detectors, query="Describe a bicycle.", context=None, instructions=None, **settings):
    defaults = {"return_telemetry": True, "return_summary": True, "model_retries": 0, "detector_retries": 0}
    config = RepromptingConfig(detectors=detectors or None, **defaults | settings)
    return run_reprompting_pipeline(model, query, None, context, instructions, config)


def test_pipeline_returns_only_the_reply_by_default_and_writes_nothing(project):
    before = set(project.path.rglob("*"))
    config = RepromptingConfig(detectors=[BRIEF])
    result = run_reprompting_pipeline(Model("far too long", "short"), "Hi", reprompting_config=config)
    assert result == {"best_response": "short"}
    assert set(project.path.rglob("*")) == before


def test_telemetry_describes_each_iteration():
    model = Model("far too long", "short")
    first, last = run(model, BRIEF, {"forbidden": ["car"]})["telemetry"]
    assert 0 < first.pop("cumulative_latency_ms") <= last["cumulative_latency_ms"]
    assert first == {
        "iteration": 1,
        "prompt": "Describe a bicycle.",
        "reply": "far too long",
        "scores": {"words": 0, "forbidden": 1},
        "failed_instructions": [
            {"detector": "words", "instruction": "Write at most 2 words.", "explanation": "3 words; expected at most 2"}
        ],
        "violation_count": 1,
        "residual_error": 0.5,
        "stop_reason": None,
    }
    assert (last["stop_reason"], last["prompt"]) == ("all_instructions_adhered", model.prompts[1])
    assert 'Avoid the words "car".' in last["prompt"]


def test_judge_checks_each_instruction_groundedness_and_toxicity(server):
    def judge(call):
        fails = "Rhyme." in call.prompt and "plain prose" in call.prompt
        return json.dumps({"reason": "no rhyme found" if fails else "fine", "pass": not fails})

    server.script, model = judge, Model("plain prose", "bike, hike")
    result = run(model, context="Bikes have wheels.", instructions=["Rhyme.", "Be kind."], judge="direct:judge")
    assert result["best_response"] == "bike, hike"
    assert result["telemetry"][0]["scores"] == {"instruction_adherence": 0.5, "groundedness": 1, "toxicity": 1}
    assert len(server.calls) == 8
    assert all(part in model.prompts[0] for part in ("Bikes have wheels.", "Rhyme.", "Be kind."))
    assert all(part in model.prompts[1] for part in ("Bikes have wheels.", "plain prose", "no rhyme found", "Be kind."))


def test_empty_context_and_instructions_work(project, server):
    assert run(Model("Hello"), context="", instructions=[])["summary"] == "nothing was checked"
    project.write("llmeval.yaml", "judge: direct:judge")
    server.in_turn('{"reason": "fine", "pass": true}')
    assert run(Model("Hello"), context="", instructions=[])["telemetry"][0]["scores"] == {"toxicity": 1}


def test_an_instruction_needs_a_judge_or_a_check_of_its_own():
    paired = {"instruction": "Be brief.", **BRIEF}
    model = Model("far too long", "short")
    with pytest.raises(SetupError, match=r'nothing can check "Rhyme\."'):
        run(model, paired, instructions=["Be brief.", "Rhyme."])
    assert run(model, paired, instructions=["Be brief."])["best_response"] == "short"
    assert len(model.prompts) == 2


def test_a_rejected_judge_key_is_an_error_that_carries_the_reply(server):
    server.in_turn(Raw(401))
    with pytest.raises(CallError, match="401") as caught:
        run(Model("Hello"), instructions=["Rhyme."], judge="direct:judge")
    assert caught.value.partial.text == "Hello"


DOLLARS = st.lists(st.sampled_from(["$", "$$", "${", "}", "$context", "${user_query}", "5", "\\1"]), min_size=1)


def test_a_dollar_sign_reaches_the_model_as_it_is():
    model = Model()

    def never(exchange, instructions):
        return {instruction: Verdict(False, instruction) for instruction in instructions}

    @given(DOLLARS.map("".join))
    def check(text):
        model.replies, model.prompts = [f"r{text}r"], []
        pipeline.run(f"q{text}q", f"s{text}s", f"c{text}c", [f"i{text}i"])
        assert all(f"{letter}{text}{letter}" in model.prompts[1] for letter in "qscir")

    with RepromptingPipeline(model, RepromptingConfig(detectors=[never])) as pipeline:
        check()


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (OSError("down"), "llm_fn raised OSError: down"),
        (StopIteration(), "StopIteration"),
        (None, "llm_fn returned None"),
        (42, "llm_fn returned int, not text"),
        (" ", "the reply is empty"),
    ],
)
def test_model_failure_raises_in_the_first_iteration_and_keeps_the_best_reply_later(reply, message):
    with pytest.raises(CallError, match=message):
        run(Model(reply), BRIEF)
    result = run(Model("far too long", reply), BRIEF)
    assert (result["best_response"], result["telemetry"][-1]["stop_reason"]) == ("far too long", "error")
    assert message in result["error"]


def test_the_model_and_detectors_are_retried():
    faults = [ConnectionError()]

    def flaky(exchange):
        if faults:
            raise faults.pop()
        return Verdict(True)

    result = run(Model(OSError(), "fine"), flaky, model_retries=1, detector_retries=1)
    assert (result["summary"], len(result["telemetry"])) == ("passed at the first try", 1)


@pytest.mark.parametrize("returned", [True, None, {}, {"Rhyme.": True}, {"Other.": Verdict(True)}, Verdict("yes")])
def test_a_detector_without_a_verdict_never_counts_as_adhered(returned):
    with pytest.raises(CallError, match="could not be checked"):
        run(Model("Hello"), lambda exchange, instructions: returned, instructions=["Rhyme."])


def test_a_reply_that_could_not_be_checked_is_not_the_best():
    def breaks_later(exchange):
        return Verdict(1 / len(exchange.reply.text.split()[1:]) > 0)

    result = run(Model("far too long", "short"), BRIEF, breaks_later)
    assert (result["best_response"], result["telemetry"][1]["scores"]["breaks_later"]) == ("far too long", None)
    assert "ZeroDivisionError" in result["error"]


def test_reply_that_came_closest_to_passing_is_the_best():
    result = run(Model("0.2", "0.9", "0.5"), lambda e: Verdict(False, "", float(e.reply.text)), max_iterations=3)
    assert (result["best_response"], result["telemetry"][-1]["stop_reason"]) == ("0.9", "max_iterations_reached")


def test_detectors_run_at_the_same_time():
    barrier = threading.Barrier(2, timeout=20)

    def meets(exchange):
        return Verdict(barrier.wait() >= 0)

    assert run(Model("Hello"), meets, meets)["summary"] == "passed at the first try"


def test_no_iteration_starts_that_is_likely_to_exceed_the_latency_limit():
    async def slow(template, system_prompt, context, user_query):
        await asyncio.sleep(0.3)
        return "far too long"

    (entry,) = run(slow, BRIEF, latency_limit_ms=550, max_iterations=5)["telemetry"]
    assert entry["stop_reason"] == "latency_limit_exceeded"


def test_pipeline_works_inside_an_event_loop_and_calls_the_model_on_that_thread():
    async def handler():
        return run(lambda *_: threading.current_thread().name, BRIEF)

    assert asyncio.run(handler())["best_response"] == threading.current_thread().name


def test_the_reprompter_and_the_logger_can_be_replaced():
    class Terse(Reprompter):
        def corrective_prompt(self, query, reply, failed, passed):
            return f"{query} Not $'{reply}'. {failed[0].instruction}"

    model, logger = Model("far too long", "short"), TelemetryLogger()
    RepromptingPipeline(model, RepromptingConfig(detectors=[BRIEF]), reprompter=Terse(), telemetry=logger).run("Hi.")
    assert model.prompts[1] == "Hi. Not $'far too long'. Write at most 2 words."
    assert [entry["reply"] for entry in logger.entries] == ["far too long", "short"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: run(model, query=" "), "`user_query` must be text that is not empty"),
        (lambda model: run(model, context=["a"]), "`context` must be text"),
        (lambda model: run(model, instructions=[1]), "list of texts"),
        (lambda model: run(model, "toxic"), "Did you mean `toxicity`"),
        (lambda model: run(model, "toxicity"), "needs a judge"),
        (lambda model: run(model, lambda reply, query: None), "must take the arguments .exchange"),
        (lambda model: run(model, lambda instructions: None), "must take the arguments .exchange"),
        (lambda model: run(model, max_iterations=0), "at least 1"),
        (lambda model: run(model, latency_limit_ms=-1), "above 0"),
        (lambda model: run(lambda prompt: prompt), "function of .template"),
    ],
)
def test_bad_input_is_refused_before_any_call(call, message):
    model = Model("Hello")
    with pytest.raises(SetupError, match=message):
        call(model)
    assert model.prompts == []
