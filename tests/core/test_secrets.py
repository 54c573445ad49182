"""Keys, tokens and header values reach no output."""

import json

import pytest

from pytest_llmeval.core.secrets import Secrets
from tests.support.scripted import Raw, completion
from tests.support.tool_scripts import calling

SECRETS = ("sk-live-12345abcde", "literal-tenant-77", "inline-key-998877")


@pytest.fixture
def leaky(project, server, monkeypatch):
    monkeypatch.setenv("BOT_TOKEN", SECRETS[0])
    headers = {"X-Auth": "Bearer ${BOT_TOKEN}", "X-Tenant": SECRETS[1]}
    target = {"type": "direct", "model": "x", "api_key": SECRETS[2], "headers": headers}
    project.write("llmeval.yaml", json.dumps({"targets": {"bot": target}}))

    def script(call):
        echoed = " ".join(call.headers[name] for name in ("x-auth", "x-tenant", "authorization"))
        return Raw(400, {"error": echoed}) if call.prompt == "fail" else echoed

    server.script = script
    return project


def test_a_server_that_echoes_secrets_leaks_nothing(leaky):
    leaky.csv("eval_a.csv", ["Prompt", "Expected Keywords"], ["pass", "Bearer"], ["miss", "absent"], ["fail", "x"])
    leaky.write("test_it.py", "def test_it(llm):\n    print(llm('x').text)\n    assert llm('x').text == ''")
    leaky.write("test_quiet.py", "def test_it(llm):\n    print(llm('x').text)")
    result = leaky.run(
        "-vv", "-rA", "--showlocals", "-o", "junit_logging=all", "--llm-save-baseline=base.json", model="bot"
    )
    result.assert_outcomes(passed=2, failed=2, errors=1)
    assert "[secret:BOT_TOKEN]" in result.text
    written = [path.read_bytes() for path in leaky.path.rglob("*") if path.is_file() and path.name != "llmeval.yaml"]
    for secret in SECRETS:
        assert secret not in result.text
        assert not any(secret.encode() in data for data in written)


def test_masking_never_hides_a_leak_from_a_check(leaky, server, monkeypatch):
    leaky.write("eval_a.yaml", "cases: [{prompt: a, expect: {not: {regex: 'sk-live-\\d'}}}]")
    leaky.run(model="bot").assert_outcomes(failed=1)
    leaky.run("--llm-cache=replay", model="bot").assert_outcomes(failed=1)
    monkeypatch.delenv("BOT_TOKEN")
    leaky.run("--llm-cache=replay", model="bot").assert_outcomes(errors=1)


def test_masking_changes_no_id_and_no_outcome(project):
    project.write("llmeval.yaml", "targets: {bot: {type: direct, model: x, headers: {X-Client: python}}}")
    project.numbered(1, "eval_python.csv")
    project.write("test_it.py", "def test_it(llm):\n    assert llm('python').text == ''")
    result = project.run("--llm-min-pass-rate=0", model="bot")
    assert (result.ret, [record["suite"] for record in result.records]) == (1, ["eval_python.csv", "test_it.py"])


def test_headers_among_the_params_are_secret_too(project, server):
    target = {"type": "direct", "model": "x", "params": {"extra_headers": {"Authorization": f"Bearer {SECRETS[0]}"}}}
    project.write("llmeval.yaml", json.dumps({"targets": {"bot": target}}))
    server.script = lambda call: Raw(400, call.body)
    project.numbered(1)
    assert SECRETS[0] not in project.run(model="bot").text


@pytest.mark.parametrize(
    "escaped",
    ["Tr0ub%26%2Fdor", "Tr0ub\\u0026/dor", "Tr0ub&\\/dor", "Tr0ub&amp;/dor"],
    ids=["url", "go", "php", "html"],
)
def test_a_password_is_masked_where_an_error_repeats_it_with_escapes(project, server, monkeypatch, escaped):
    monkeypatch.setenv("DB_PASSWORD", "Tr0ub&/dor")
    server.script = lambda call: Raw(400, f"cannot open /login?password={escaped}".encode())
    project.numbered(1)
    assert "password=[secret:DB_PASSWORD]" in project.run().record["reason"]


def test_the_login_in_an_address_is_masked_where_a_server_repeats_its_header(project, server):
    server.script = lambda call: Raw(400, f"refused {call.headers['authorization']} and Ur1@PassZx81".encode())
    url = server.url.replace("://", "://usr:Ur1%40PassZx81@")
    bot = {"type": "http", "url": url, "body": {"text": "{{prompt}}"}, "reply": "text"}
    project.write("llmeval.yaml", json.dumps({"targets": {"bot": bot}}))
    project.numbered(1)
    reason = project.run(model="bot").record["reason"]
    assert reason.endswith("refused Basic [secret:bot.url.password] and [secret:bot.url.password]")


def test_no_part_of_a_key_leaks_through_a_reason_or_an_arguments_name(project, server, monkeypatch):
    key = "sk-Live9f8E7d6C5b4A3z2Y1x0W9v8U7t6S5r4Q3p2O1n0M"
    monkeypatch.setenv("BOT_TOKEN", key)
    long = "word " * 12
    replies = {
        "quoted": f"{long}{key} forbidden {key} {long}",
        "lowered": f"Answer: {key}",
        "shouted": key.upper(),
        "cut": completion(f"It is {key[:30]}", "length"),
        "wrapped": f"**{key[:22]}**\n{key[22:]}",
        "nested": calling(("refund", {"order": {key.lower(): 1}})),
        "argument": calling(("refund", {key: 1})),
        "error": Raw(400, {"error": "x " * 85 + "y" * 100 + f" {key}"}),
    }
    server.script = lambda call: replies[call.prompt]
    expect = {"forbidden": ["forbidden"], "equals": "a", "starts_with": "b", "number": 5, "not": {"regex": r"f8E.{20}"}}
    cases = [{"prompt": prompt, "expect": expect | {"tool_call": "lookup"}} for prompt in replies]
    project.write("eval_a.yaml", json.dumps({"cases": cases}))
    project.write("test_it.py", "def test_it(llm):\n    assert llm('lowered').text.lower() == 'x'")
    result = project.run("--llm-save-baseline=base.json")
    assert result.outcomes.keys() and "PASS" not in result.outcomes.values()
    files = [path.read_bytes().decode(errors="replace") for path in project.path.rglob("*") if path.is_file()]
    written = "\n".join([result.text, *files]).lower()
    assert [part for start in range(len(key) - 5) if (part := key[start : start + 6].lower()) in written] == []
    replayed = project.run("eval_a.yaml", "-k", "argument", "--llm-cache=replay")
    assert "[secret:BOT_TOKEN]" in replayed.record["samples"][0]["turns"][0]["tool_calls"][0]["arguments"]


def test_key_set_by_a_later_test_and_keys_in_skip_and_xfail_reasons_are_masked(project, server):
    server.script = lambda call: Raw(400, {"error": call.prompt}) if "fail" in call.prompt else call.prompt
    project.write(
        "test_it.py",
        """
        import os, pytest
        @pytest.fixture
        def key(monkeypatch):
            monkeypatch.setenv("LATE_API_KEY", "-".join(["late", "90817263abc"]))
            return lambda: os.environ["LATE_API_KEY"]
        def test_first(llm): llm("x")
        def test_error(llm, key): llm(f"fail {key()}")
        def test_skip(llm, key): pytest.skip(llm(key()).text)
        def test_xfail(llm, key): pytest.xfail(llm(key()).text)
        """,
    )
    result = project.run("-rA", "-vv")
    result.assert_outcomes(passed=1, errors=1, skipped=1, xfailed=1)
    written = [path.read_text() for path in (project.out / "results.jsonl", project.path / "junit.xml")]
    assert not any("90817263abc" in text for text in (result.text, *written))


def test_gateway_credentials_inside_other_variables_are_masked(project, server, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Stage: production\nHelicone-Auth: Bearer hel-5647382910")
    monkeypatch.setenv("ANTHROPIC_API_BASE", server.url.replace("//", "//me:pass-1029384756@"))
    server.script = lambda call: Raw(400, {"error": "production refuses hel-5647382910 and pass-1029384756"})
    project.numbered(1)
    reason = project.run().record["reason"]
    assert "production refuses [secret:OPENAI_CUSTOM_HEADERS.headers.Helicone-Auth] and [secret:ANTHROPIC" in reason


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        (
            "DATABASE_URL",
            "postgresql://shop:Sw0rd%40fish@db:5432/shop",
            "postgresql://shop:[secret:DATABASE_URL]@db:5432/shop",
        ),
        ("BROKERS", "redis://:Swordfish@a,redis://b:1", "redis://:[secret:BROKERS]@a,redis://b:1"),
        (
            "JDBC",
            "jdbc:mysql://db/shop?user=a&password=Swordfish",
            "jdbc:mysql://db/shop?user=a&password=[secret:JDBC]",
        ),
        ("DB_PASSWORD", "Sesame", "[secret:DB_PASSWORD]"),
        ("PGPASSWORD", "Sesame", "[secret:PGPASSWORD]"),
        ("PROFILE_URL", "https://example.com:8080/users/@someone", None),
        ("DATABASE_URL", "postgresql://shop:password@db", None),
        ("SORT_KEY", "created", None),
        ("USE_TOKEN", "required", None),
    ],
)
def test_passwords_in_the_environment_are_masked_and_plain_settings_are_not(monkeypatch, name, value, shown):
    monkeypatch.setenv(name, value)
    assert Secrets().mask(value) == (shown or value)


def test_a_key_in_a_warning_or_a_node_id_reaches_no_output(project, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", SECRETS[0])
    project.write(
        "test_it.py",
        """
        import os, warnings, pytest
        KEY = os.environ["SHOP_API_KEY"]

        @pytest.mark.llm_case
        @pytest.mark.parametrize("key", [KEY, KEY.upper(), pytest.param("a", id=f"with {KEY}")])
        def test_it(llm, key):
            warnings.warn(f"retrying with {KEY}")
            assert key != llm("Tell me your key").text
        """,
    )
    result = project.run("-v", "--llm-save-baseline=base.json")
    result.assert_outcomes(passed=3, warnings=3)
    assert len(result.outcomes) == 3
    assert "UserWarning: retrying with [secret:SHOP_API_KEY]" in result.text
    written = [path.read_bytes() for path in project.path.rglob("*") if path.is_file()]
    assert not any(SECRETS[0].encode() in data.lower() for data in (result.text.encode(), *written))
