"""The parts of litellm that are not public, and the providers that only litellm speaks to."""

import json

from tests.support.project import turn_of
from tests.support.providers import anthropic, bedrock, gemini, text
from tests.support.scripted import Raw, completion
from tests.support.tool_scripts import TOOLS

# Each fails when litellm moves a part that targets/litellm/internals.py uses.
INTERNALS = """
    import json, pathlib, ssl

    from pytest_llmeval.core.model.endings import Ending, ending_of
    from pytest_llmeval.targets.litellm import internals
    from pytest_llmeval.targets.litellm.target import _import_litellm

    litellm = _import_litellm()

    def test_an_entry_of_the_table_is_found():
        path = pathlib.Path(litellm.__file__).with_name("model_prices_and_context_window_backup.json")
        table = json.loads(path.read_bytes())
        for name in [*list(table)[::200], list(table)[-1], "gpt-4o-mini", "no-such-model", "mode"]:
            assert internals.table_entry(name) == table.get(name, {})

    def test_a_response_has_its_cost():
        response = litellm.completion("gpt-4o-mini", [{"role": "user", "content": "a"}], mock_response="b")
        assert internals.cost_of(response) > 0
        assert internals.cost_of(object()) is None

    def test_litellms_clients_share_one_tls_context():
        assert isinstance(internals.shared_tls_context(), ssl.SSLContext)
        assert internals.shared_tls_context() is internals.shared_tls_context()

    def test_every_finish_reason_in_litellms_table_is_classified():
        from litellm.litellm_core_utils.core_helpers import _FINISH_REASON_MAP

        allowed = {"content_filter": {Ending.FILTERED}, "length": {Ending.CUT_OFF}}
        for reason, mapped in _FINISH_REASON_MAP.items():
            if reason != "FINISH_REASON_UNSPECIFIED":  # which deserves its warning
                assert ending_of(reason) in allowed.get(mapped, {Ending.WHOLE, Ending.BROKEN}), reason
"""


def failed_choice(code):
    body = completion("half", None).body
    return Raw(200, {**body, "choices": [{**body["choices"][0], "error": {"code": code, "message": "upstream"}}]})


# name: (model, responses in turn, outcome)
PROVIDERS = {
    "whole": ("gemini/gemini-2.5-flash", [gemini("STOP")], "PASS"),
    "malformed": ("gemini/gemini-2.5-flash", [gemini("MALFORMED_RESPONSE")], "ERROR"),
    "bad-call": ("gemini/gemini-2.5-flash", [gemini("MALFORMED_FUNCTION_CALL")], "ERROR"),
    "armor": ("gemini/gemini-2.5-flash", [gemini("MODEL_ARMOR")], "ERROR"),
    "claude": ("anthropic/claude-haiku-4-5", [anthropic("end_turn", text("ok"))], "PASS"),
    "schema": ("anthropic/claude-haiku-4-5", [anthropic("schema_enforcement_failed", text("half"))], "ERROR"),
    "bedrock": ("bedrock/converse/amazon.nova-pro-v1:0", [bedrock("end_turn", {"text": "ok"})], "PASS"),
    "output": ("bedrock/converse/amazon.nova-pro-v1:0", [bedrock("malformed_model_output", {"text": "a"})], "ERROR"),
    "in-choice": ("openrouter/a/b", [failed_choice(400)], "ERROR"),
    "retried": ("openrouter/a/b", [failed_choice(502), completion("ok")], "PASS"),
    "in-200": ("openrouter/a/b", [Raw(200, {"error": {"code": 429, "message": "slow"}}), completion("ok")], "PASS"),
    "ollama": ("ollama/a", [Raw(200, {"response": "half", "done": True, "done_reason": "length"})], "PASS"),
}


def test_other_providers_work_and_litellms_private_parts_still_exist(project, server, monkeypatch):
    monkeypatch.setenv("AWS_REGION_NAME", "us-east-1")

    def script(call):
        name = call.path.split("/")[2]
        responses = PROVIDERS[name][1]
        return responses[min(sum(f"/{name}/" in other.path for other in server.calls), len(responses)) - 1]

    server.script = script
    targets = {
        name: {"type": "litellm", "model": model, "base_url": f"{server.url}/{name}", "api_key": "key"}
        for name, (model, _, _) in PROVIDERS.items()
    }
    case = {"prompt": "P", "expect": {"forbidden": ["sorry"]}}
    project.write("eval_a.yaml", json.dumps({"targets": targets, "models": list(targets), "cases": [case]}))
    tools = {"type": "litellm", "model": "ollama/a", "base_url": server.url}
    suite = {"targets": {"tools": tools}, "models": ["tools"], "tools": TOOLS, "cases": [case]}
    project.write("eval_b.yaml", json.dumps(suite))
    project.write("test_internals.py", INTERNALS)
    result = project.run(model=None, subprocess=True)
    records = {record["model"]: record for record in result.records}
    assert "Write ollama_chat/a" in records.pop("tools")["reason"]
    assert {name: record["outcome"] for name, record in records.items()} == {n: p[2] for n, p in PROVIDERS.items()}
    assert "MALFORMED_RESPONSE" in records["malformed"]["reason"]
    assert "schema_enforcement_failed" in records["schema"]["reason"]
    assert "malformed_model_output" in records["output"]["reason"]
    assert turn_of(records["ollama"])["cut_off"]
    assert [kind for name, kind in result.junit_kinds.items() if name.startswith("test_")] == ["passed"] * 4
