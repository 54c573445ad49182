"""--llm-env-file."""

import os

import pytest

KEY = "sk-from-the-file-1234567890"


@pytest.mark.parametrize("arguments", [[], ["-n1"]], ids=["serial", "xdist"])
def test_env_file_keys_reach_conftest_and_the_target_but_no_output(project, server, monkeypatch, arguments):
    monkeypatch.setenv("SHOP", "from the shell")
    project.write("keys.env", f'# ours\nexport OPENAI_API_KEY="{KEY}"\nSHOP=from the file\n')
    project.write("conftest.py", "import os\nassert os.environ['OPENAI_API_KEY'] and 'shell' in os.environ['SHOP']")
    project.numbered(1)
    server.script = lambda call: call.headers["authorization"]
    result = project.run("--llm-env-file=keys.env", *arguments, subprocess=bool(arguments))
    assert server.calls[0].headers["authorization"] == f"Bearer {KEY}"
    written = [path.read_text() for path in (*project.out.glob("*.*"), *project.path.glob(".llmeval-cache/*/*"))]
    assert "Bearer [secret:OPENAI_API_KEY]" in result.text
    assert KEY not in "".join([result.text, *written])
    assert "OPENAI_API_KEY" not in os.environ


def test_env_file_is_not_loaded_automatically_and_the_error_names_the_flag(project, server):
    project.write("llmeval.yaml", "targets: {bot: {type: direct, model: bot, api_key: '${SHOP_API_KEY}'}}")
    project.numbered(1)
    assert "--llm-env-file" not in project.run(model="bot").record["reason"]
    project.write(".env", f"SHOP_API_KEY={KEY}")
    assert project.run(model="bot").record["reason"].endswith("If it is in .env, pass --llm-env-file .env.")
    project.write("other.env", "OTHER=1")
    assert "--llm-env-file" not in project.run("--llm-env-file=other.env", model="bot").record["reason"]
    assert server.calls == []


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, ".env cannot be read"),
        (f"A={KEY}".encode("utf-16"), "is not UTF-8"),
        (f'A=1\n\n\nB="{KEY}\n'.encode(), ".env, line 4: write NAME=value"),
        (KEY.encode(), ".env, line 1: write NAME=value"),
    ],
    ids=["missing", "utf-16", "open quote", "no name"],
)
def test_an_unusable_file_is_refused_and_never_quoted(project, content, words):
    if content:
        (project.path / ".env").write_bytes(content)
    result = project.run("--llm-env-file=.env")
    assert (result.ret, words in result.text, KEY in result.text) == (4, True, False)


@pytest.mark.parametrize(
    ("address", "outside", "refused"),
    [
        ("OPENAI_BASE_URL", {"OPENAI_API_KEY": "sk-shell"}, "OPENAI_API_KEY"),
        ("OPENAI_API_BASE", {"OPENAI_API_KEY": "sk-shell"}, "OPENAI_API_KEY"),
        ("OPENAI_BASE_URL", {"OPENAI_API_KEY": "sk-shell", "OPENAI_API_BASE": "URL/other"}, "OPENAI_API_KEY"),
        ("OPENAI_API_BASE", {"OPENAI_BASE_URL": "URL/other"}, "OPENAI_BASE_URL"),
        ("OPENAI_BASE_URL", {"OPENAI_API_KEY": KEY}, None),
        ("OPENAI_BASE_URL", {"OPENAI_BASE_URL": "URL/"}, None),
        ("OPENAI_BASE_URL", {"OPENAI_API_KEY": "sk-shell", "OPENAI_BASE_URL": "URL"}, None),
    ],
)
def test_a_file_is_refused_if_only_its_key_or_its_address_is_overridden(
    project, server, monkeypatch, address, outside, refused
):
    url = os.environ["OPENAI_BASE_URL"]
    monkeypatch.delenv("OPENAI_BASE_URL")
    for name, value in outside.items():
        monkeypatch.setenv(name, value.replace("URL", url))
    project.write("keys.env", f"{address}={url}\nOPENAI_API_KEY={KEY}\n")
    project.numbered(1)
    result = project.run("--llm-env-file=keys.env")
    assert (result.ret, len(server.calls)) == ((4, 0) if refused else (0, 1))
    assert (f"Unset {refused}," in result.text) == bool(refused)
    assert KEY not in result.text
