"""Which client a model takes when it is named with none."""

import datetime
import json

import pytest

from pytest_llmeval.targets.auto import client_for
from pytest_llmeval.targets.litellm import models
from tests.support.paths import SAMPLES
from tests.support.providers import anthropic, text
from tests.support.scripted import Raw
from tests.support.tool_scripts import TOOLS, write_suite

NOT_IMPORTED = "import sys\ndef test_z(): assert 'litellm' not in sys.modules"


@pytest.mark.parametrize(
    ("model", "params", "has_tools", "client"),
    [
        ("openai/gpt-5.4-mini", {"temperature": 0}, True, "direct"),
        ("gpt-5.4-mini", {"reasoning_effort": "high"}, False, "direct"),
        ("gpt-5.4-mini", {"reasoning_effort": "high"}, True, "litellm"),
        ("openai/gpt-6-luna", {}, False, "direct"),
        ("openai/gpt-6-luna", {}, True, "litellm"),
        ("openai/gpt-6-luna", {"reasoning_effort": "none"}, True, "direct"),
        ("openai/meta-llama/Llama-3.1-8B", {}, True, "direct"),
        ("openai/gpt-5.4-mini", {"extra_body": {}}, False, "litellm"),
        ("gpt-5.2-pro", {}, False, "litellm"),
        ("openai/responses/gpt-5.4-mini", {}, False, "litellm"),
        ("anthropic/claude-not-listed-yet", {"thinking": {"type": "adaptive"}}, True, "anthropic"),
        ("claude-haiku-4-5", {}, False, "anthropic"),
        ("claude-haiku-4-5", {"reasoning_effort": "low"}, False, "litellm"),
        ("openrouter/anthropic/claude-haiku-4.5", {}, False, "litellm"),
        ("nonsense", {}, False, "litellm"),
    ],
)
def test_a_light_client_is_chosen_only_for_what_it_supports(model, params, has_tools, client):
    assert client_for({"model": model, "params": params}, has_tools).name == client


def test_a_variable_that_only_litellm_reads_chooses_litellm(monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "a: b")
    assert client_for({"model": "openai/gpt-5.4-mini"}, False).name == "litellm"


def test_openai_and_anthropic_need_no_litellm_and_go_to_their_gateways(project, server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_API_BASE", server.url)
        monkeypatch.setenv(f"{provider}_API_KEY", f"key-of-{provider}")
    server.script = lambda call: anthropic("end_turn", text("ok")) if call.path == "/v1/messages" else "ok"
    project.write("test_z.py", NOT_IMPORTED)
    write_suite(project, [{"prompt": "a", "tools": TOOLS, "expect": {"equals": "ok"}}])
    result = project.run("--llm-model=anthropic/claude-haiku-4-5", model="openai/gpt-5.4-mini", subprocess=True)
    result.assert_outcomes(passed=3)
    keys = {call.headers.get("authorization") or call.headers["x-api-key"] for call in server.calls}
    assert keys == {"Bearer key-of-OPENAI", "key-of-ANTHROPIC"}


@pytest.mark.parametrize("flags", [[], ["--llm-dry-run"]], ids=["run", "dry run"])
def test_model_that_retires_within_90_days_gets_a_warning(project, monkeypatch, flags):
    dates = {f"m{days}": str(datetime.date.today() + datetime.timedelta(days)) for days in (-5, 89, 95)}
    table = {name: {"litellm_provider": "openai", "deprecation_date": date} for name, date in dates.items()}
    monkeypatch.setattr(models, "table_entry", lambda name: table.get(name, {}))
    project.numbered(2)
    result = project.run("--llm-model=m-5", "--llm-model=direct:m95", *flags, model="openai/m89")
    assert f"m-5 was retired on {dates['m-5']}" in result.text
    assert f"openai/m89 will be retired on {dates['m89']}" in result.text
    assert (result.text.count("retired on"), result.ret) == (2, 0)


def test_replies_cached_by_litellm_are_reused_by_the_light_client(project, monkeypatch):
    """Version 1.0.0 recorded them, through a proxy on loopback."""
    samples = SAMPLES / "litellm-cache"
    project.write("llmeval.yaml", "models: [openai/gpt-4o-mini, gpt-4o]")
    project.numbered(1)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://provider.invalid/v1")
    project.run("--llm-cache=replay", f"--llm-cache-dir={samples}", model=None).assert_outcomes(passed=2)


def test_token_limit_is_renamed_for_a_model_that_needs_it(project, server):
    refusal = {"error": {"message": "'max_tokens' is not supported with this model. Use 'max_completion_tokens'."}}
    server.script = lambda call: Raw(400, refusal) if "max_tokens" in call.body else call.prompt
    targets = {name: {"type": "direct", "model": name, "params": {"max_tokens": 9}} for name in ("o3", "ours")}
    project.write("llmeval.yaml", json.dumps({"targets": targets, "models": list(targets)}))
    project.numbered(3)
    project.run("--llm-concurrency=1", "--llm-retries=0", model=None).assert_outcomes(passed=6)
    assert [call.model for call in server.calls if call.body.get("max_completion_tokens") != 9] == ["ours"]
