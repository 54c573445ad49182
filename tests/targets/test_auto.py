"""`openai/...` takes the light client only where litellm would have done the same."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.paths import ROOT, SAMPLES
from tests.support.scripted import Raw

NOT_IMPORTED = "import sys\ndef test_z(): assert 'litellm' not in sys.modules"


def test_both_clients_send_the_same_request_and_read_the_same_reply(project, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "")
    monkeypatch.delenv("no_proxy", raising=False)
    subprocess.run(
        [sys.executable, "-m", "tests.support.client_grid", Path("grid.json").resolve()], check=True, cwd=ROOT
    )
    grid = json.loads((project.path / "grid.json").read_text("utf-8"))
    compared = {name: cell for name, cell in grid.items() if cell}
    assert {name: cell for name, cell in compared.items() if cell["light"] != cell["litellm"]} == {}
    assert all(len(cell["light"]["sent"]) == 1 for cell in compared.values())
    assert len(compared) > 120
    assert compared.keys() >= {
        *("openai/gpt-4o-mini temperature=0", "gpt-4.1 tools", "openai/o3-mini chat", "openai/my-model chat"),
        *("HTTP_PROXY OPENAI_BASE_URL", "LITELLM_LOCAL_MODEL_COST_MAP OPENAI_MODEL SSL_VERIFY"),
    }
    assert not compared.keys() & {
        *("gpt-5-pro chat", "openai/responses/gpt-4o chat", "openai/gpt-5.4 tools", "claude-haiku-4-5 chat"),
        *("gpt-4.1 new=1", "o1 temperature=0", "OPENAI_CUSTOM_HEADERS", "LITELLM_MODE"),
    }
    assert compared["OPENAI_BASE_URL OPENAI_API_BASE"]["light"]["sent"][0][0] == "/gateway/chat/completions"


def test_a_name_needs_no_litellm_and_goes_to_the_gateway(project, server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_API_BASE", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "the-gateways-key")
    project.write("conftest.py", "import sys, client_grid\nsys.addaudithook(client_grid.refuse_other_hosts)")
    project.write("test_z.py", NOT_IMPORTED)
    project.numbered(1)
    others = ("--llm-model=gpt-4.1", "--llm-model=direct:gpt-4o", "-o", f"pythonpath={ROOT}")
    project.run(*others, model="openai/gpt-4o-mini", subprocess=True).assert_outcomes(passed=4)
    assert {call.headers["authorization"] for call in server.calls} == {"Bearer the-gateways-key"}


def test_replies_that_litellm_stored_are_hits(project, monkeypatch):
    """Version 1.0.0 recorded them, through a proxy on loopback."""
    samples = SAMPLES / "litellm-cache"
    project.write("llmeval.yaml", "models: [openai/gpt-4o-mini, gpt-4o]")
    project.numbered(1)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://provider.invalid/v1")
    project.run("--llm-cache=replay", f"--llm-cache-dir={samples}", model=None).assert_outcomes(passed=2)


def test_a_model_that_wants_another_name_for_the_limit_gets_it(project, server):
    refusal = {"error": {"message": "'max_tokens' is not supported with this model. Use 'max_completion_tokens'."}}
    server.script = lambda call: Raw(400, refusal) if "max_tokens" in call.body else call.prompt
    targets = {name: {"type": "direct", "model": name, "params": {"max_tokens": 9}} for name in ("o3", "ours")}
    project.write("llmeval.yaml", json.dumps({"targets": targets, "models": list(targets)}))
    project.numbered(3)
    project.run("--llm-concurrency=1", "--llm-retries=0", model=None).assert_outcomes(passed=6)
    assert [call.model for call in server.calls if call.body.get("max_completion_tokens") != 9] == ["ours"]
