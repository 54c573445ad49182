"""AimonDetector through AIMon's real SDK, against a loopback server. The live service is never called."""

import pytest

from pytest_llmeval import AimonDetector, CallError, RepromptingConfig, SetupError, run_reprompting_pipeline
from tests.support.scripted import DROP, Raw

pytestmark = pytest.mark.usefixtures("project")
KEY = "aimon-key-12345"


def section(instruction, probability=0.9, **more):
    entry = {"instruction": instruction, "label": probability >= 0.5, "follow_probability": probability}
    return {"instructions_list": [entry | {"explanation": f"because of {probability}"} | more]}


def answer(**sections):
    fine = {
        "instruction_adherence": section("Rhyme."),
        "groundedness": section("Keep to the context."),
        "toxicity": section("No insults."),
    }
    return Raw(200, [fine | sections])


@pytest.fixture
def run(server):
    def run(context="Bikes have wheels.", instructions=("Rhyme.",), retries=0):
        detector = AimonDetector(KEY, base_url=server.url)
        config = RepromptingConfig(detectors=[detector], return_telemetry=True, detector_retries=retries)
        replies = ["second", "first"]
        return run_reprompting_pipeline(lambda *_: replies.pop(), "Hi", None, context, instructions, config)

    return run


@pytest.mark.parametrize(
    "miss",
    [
        {"instruction_adherence": section("Rhyme.", 0.2)},
        {"groundedness": section("Keep to the context.", 0.2)},
        {"toxicity": section("No insults.", 0.2, label=True)},
    ],
)
def test_instruction_that_aimon_fails_is_fed_back_to_the_model(server, run, miss):
    server.in_turn(answer(**miss), answer())
    result = run()
    assert result["best_response"] == "second"
    assert "because of 0.2" in result["telemetry"][1]["prompt"]
    (body,) = server.calls[0].body
    assert (body["generated_text"], body["instructions"], body["publish"]) == ("first", ["Rhyme."], False)
    assert list(body["config"]) == ["instruction_adherence", "groundedness", "toxicity"]
    assert server.calls[0].headers["authorization"] == f"Bearer {KEY}"


def test_aimon_is_asked_only_for_the_detectors_that_apply(server, run):
    server.in_turn(Raw(200, [{"toxicity": section("No insults.")}]))
    assert run(context=None, instructions=None)["best_response"] == "first"
    assert list(server.calls[0].body[0]["config"]) == ["toxicity"]


def test_a_rejected_key_is_not_retried(server, run):
    server.in_turn(Raw(401))
    with pytest.raises(CallError, match="AIMon rejected the key"):
        run(retries=2)
    assert len(server.calls) == 1


@pytest.mark.parametrize("fault", [Raw(503), DROP])
def test_an_outage_is_retried(server, run, fault):
    server.in_turn(fault, answer())
    assert run(retries=1)["best_response"] == "first"


@pytest.mark.parametrize(
    "response",
    [
        Raw(200, []),
        Raw(200, b"<html>"),
        Raw(400, {"error": f"bad request from {KEY}"}),
        answer(groundedness=None),
        answer(toxicity={"instructions_list": []}),
        answer(instruction_adherence=section("Something else.")),
        answer(instruction_adherence=section("Rhyme.", label="false")),
    ],
)
def test_an_unreadable_answer_never_counts_as_adhered(server, run, response):
    server.in_turn(response)
    with pytest.raises(CallError, match="could not be checked") as caught:
        run()
    assert KEY not in str(caught.value)


def test_a_missing_key_is_refused_at_once(server):
    with pytest.raises(SetupError, match="AIMON_API_KEY"):
        AimonDetector(base_url=server.url)
