"""`llmeval import` of promptfoo configs. benchmarks/promptfoo_import.py compares the samples with promptfoo itself."""

import shutil

import pytest

from pytest_llmeval.cli import main
from tests.support.paths import ROOT


@pytest.fixture
def imported(project, capsys):
    """Imports a config among the samples, and returns the exit code and the output."""
    shutil.copytree(ROOT / "tests/samples/promptfoo", project.path, dirs_exist_ok=True)

    def run(name, text=None):
        if text:
            project.write(name, text)
        code = main(["import", name])
        return code, "".join(capsys.readouterr())

    return run


def test_each_assertion_gives_promptfoos_verdict(project, imported):
    assert imported("assertions.yaml")[0] == 0
    outcomes = project.run(model=None).outcomes
    assert len(outcomes) == 31
    assert outcomes == {name: name.partition("-")[0].upper() for name in outcomes}


def test_prompts_become_variants_that_send_what_promptfoo_sends(project, server, imported):
    assert imported("prompts.yaml")[0] == 0
    project.run(model=None).assert_outcomes(failed=20, skipped=12)
    assert {
        'Plain: Say "hi"\nFirst doc.',
        "Plain: What of 3?\nSecond\n\ndoc.",
        'In Python: Say "hi"',
        "3 true 2 NONE\n1. a [object Object] empty is true\n2. b [object Object] three\n"
        '[{"name":"a","values":[]},{"name":"b"}] a+b Say "hi"',
    } <= set(server.prompts)
    chat = [{"role": "system", "content": "Use First doc."}, {"role": "user", "content": 'Say "hi"'}]
    assert sorted((call.body for call in server.calls if call.messages == chat), key=len) == [
        {"model": "gpt-5.4-mini", "max_completion_tokens": 50, "messages": chat},
        {"model": "bot", "temperature": 0, "max_tokens": 1024, "messages": chat},
    ]


def test_an_http_provider_sends_the_same_body_and_its_key_is_not_copied(project, server, imported, monkeypatch):
    config = (project.path / "http.yaml").read_text().replace("https://example.com", server.url)
    code, output = imported("http.yaml", config)
    assert code == 0 and "Set BOT_AUTHORIZATION" in output
    assert "hunter2" not in output + (project.path / "eval_http.yaml").read_text()
    monkeypatch.setenv("BOT_AUTHORIZATION", "Bearer abc")
    project.run("-k", "test1", model=None).assert_outcomes(passed=1)
    (call,) = server.calls
    messages = [{"role": "user", "content": 'Q: a "b"'}]
    assert call.headers["authorization"] == "Bearer abc"
    assert call.body == {
        "model": "shop",
        "messages": messages,
        "context": "none",
        "user": "id-7",
        "cart": {"n": 1},
        "stream": False,
    }


def test_a_python_provider_gets_its_config_and_typed_vars(project, imported):
    config = """
        providers: [{id: "file://code.py", config: {tone: warm}}]
        tests:
          - vars: {prompt: Hi, n: 1}
            assert:
              - {type: javascript, value: "output.said === 'Hi' && output.n === 2"}
              - {type: python, value: "output['tone'] == 'warm'"}
    """
    assert imported("own.yaml", config)[0] == 0
    assert project.run(model=None).outcomes == {"test1": "PASS"}


def test_what_is_not_carried_over_is_named_with_its_line_and_fails_its_case(project, imported):
    config = """
        prompts: ["{{q}}"]
        providers: [echo]
        defaultTest: {vars: {q: fine}}
        tests:
          - assert: [{type: moderation}]
          - assert: [{type: javascript, value: "require('fs')"}]
          - assert: [{type: javascript, value: "file://check.js"}]
          - assert: [{type: not-regex, value: "("}]
          - assert: [{type: not-contains, value: x, transform: output.trim()}]
          - {assert: [{type: contains, value: fine}], threshold: 0.5}
          - options: {storeOutputAs: first}
          - vars: {q: "file://missing.txt"}
          - assert: [{type: not-contains, value: "{{ q | custom }}"}]
          - assert: [{type: not-contains, value: "{{ env.HOME }}"}]
          - assert: [contains]
          - https://docs.google.com/spreadsheets/d/x
          - {description: whole, assert: [{type: contains, value: fine}]}
    """
    code, output = imported("a.yaml", config)
    assert code == 1 and "13 cases, 1 of them carried over whole" in output
    assert [line for line in range(1, 19) if f"  a.yaml:{line}: " in output] == list(range(5, 17))
    result = project.run(model=None)
    assert sorted(result.outcomes.values()) == ["FAIL"] * 12 + ["PASS"]
    assert "not imported: a.yaml:5: the assertion `moderation`" in result.text


@pytest.mark.parametrize(
    "line",
    [
        "providers: ['exec: ./bot.sh']",
        "providers: [echo, {id: 'openai:chat:bot', config: {tools: []}}]",
        "providers: [{id: http, config: {url: 'http://x', body: {q: '{{prompt}}'}, transformResponse: 'json.a + 1'}}]",
        "providers: [echo]\nprompts: [a, 'file://prompt.js']",
        "providers: [echo]\nextensions: ['file://hooks.py:run']",
    ],
)
def test_a_problem_with_the_whole_config_fails_every_case(project, server, imported, line):
    code, output = imported("a.yaml", f"tests: [{{vars: {{prompt: a}}}}, {{vars: {{prompt: b}}}}]\n{line}")
    assert code == 1 and f"a.yaml:{2 + line.count(chr(10))}: " in output
    assert {record["outcome"] for record in project.run(model=None).records} == {"FAIL"}


def test_an_import_overwrites_nothing(project, imported):
    project.write("eval_assertions_adapters.py", "mine")
    code, output = imported("assertions.yaml")
    assert code == 2 and "eval_assertions_adapters.py exists already" in output
    assert (project.path / "eval_assertions_adapters.py").read_text() == "mine"
    assert not (project.path / "eval_assertions.yaml").exists()


def test_a_var_without_quotes_is_sent_as_promptfoo_prints_it(project, server, imported):
    sent = {
        "0x1F": "31",
        "0o17": "15",
        "+1.5E3": "1500",
        "0.00001": "0.00001",
        "10.50": "10.5",
        "12345678901234567890": "12345678901234567000",
        "1_000": "1_000",
        "True": "true",
        "tRUE": "tRUE",
    }
    tests = ", ".join(f"{{vars: {{prompt: {typed}}}}}" for typed in sent)
    provider = f"{{id: 'openai:bot', config: {{apiBaseUrl: '{server.url}/v1'}}}}"
    assert imported("a.yaml", f"providers: [{provider}]\ntests: [{tests}]")[0] == 0
    project.run(model=None)
    assert sorted(server.prompts) == sorted(sent.values())


@pytest.mark.parametrize(
    ("service", "written", "sent"),
    [
        ("deepseek", "reasoning_effort: low", {"reasoning_effort": "low"}),
        ("openai", "top_k: 3, num_ctx: 4, verbosity: low", {"max_tokens": 1024}),
        ("togetherai", "top_k: 3", {"top_k": 3, "max_tokens": 1024}),
        ("groq", "max_completion_tokens: 9", {"max_completion_tokens": 9}),
    ],
)
def test_each_service_gets_the_settings_that_promptfoo_sends(project, server, imported, service, written, sent):
    provider = f"{{id: '{service}:bot', config: {{apiBaseUrl: '{server.url}/v1', apiKey: x, {written}}}}}"
    code, output = imported("a.yaml", f"providers: [{provider}]\ntests: [{{vars: {{prompt: Hi}}}}]")
    assert code == 0 and ("promptfoo changes them for some models" in output) == (service == "groq")
    project.run(model=None)
    (call,) = server.calls
    assert call.body == {"model": "bot", "temperature": 0, "messages": call.messages} | sent


def test_a_boolean_to_look_for_is_not_carried_over(imported):
    config = "providers: [echo]\ntests: [{vars: {prompt: 'true'}, assert: [{type: contains, value: true}]}]"
    code, output = imported("a.yaml", config)
    assert code == 1 and "a.yaml:2: `contains` takes one text" in output
