"""--llm-capture, with OpenAI's own SDK against a scripted server. tests/integrations has other SDKs."""

import json
import shutil

import httpx
import httpx2
import openai  # noqa: F401  (pytester would forget it after each run)
import pytest

from tests.support.paths import SAMPLES
from tests.support.scripted import Raw

APP = """
import concurrent.futures, openai, pathlib

def messages(question):
    topic = "refunds" if "w0" in question else "other"
    system = pathlib.Path(f"{topic}.txt").read_text()
    return [{"role": "system", "content": system}, {"role": "user", "content": question}]

def ask(question):
    reply = openai.OpenAI().chat.completions.create(model="gpt-5.4-mini", messages=messages(question))
    return reply.choices[0].message.content

async def ask_async(question):
    async with openai.AsyncOpenAI() as client:
        reply = await client.chat.completions.create(model="gpt-5.4-mini", messages=messages(question))
    return reply.choices[0].message.content

def in_a_pool(question):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        return pool.submit(ask, question).result()

def forgiving(question):
    try: return ask(question)
    except Exception: return question

def twice(question): return ask(question) + " " + ask(question)
def metric(exchange): return "w" in ask(exchange.reply.text)
"""
KEY = "sk-" + "c4pT" * 10


@pytest.fixture
def app(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    project.write("app.py", APP)
    project.write("refunds.txt", "You handle refunds within 30 days.")
    project.write("other.txt", "You handle all the rest.")
    project.numbered(3)

    def run(*flags, function="ask"):
        return project.run("--llm-capture", *flags, model=function and f"python:app:{function}")

    return run


@pytest.mark.parametrize("function", ["ask", "ask_async", "in_a_pool", "forgiving"])
def test_a_replay_needs_no_key_and_misses_only_where_a_prompt_was_edited(project, server, app, monkeypatch, function):
    recorded = app("--llm-cache=reuse", function=function)
    assert {(r["usage"]["input_tokens"], r["usage"]["output_tokens"]) for r in recorded.records} == {(10, 5)}
    assert all(record["usage"]["cost"] > 0 for record in recorded.records)
    assert not any(KEY in path.read_text() for path in project.path.glob(".llmeval-cache/**/*.json"))

    monkeypatch.delenv("OPENAI_API_KEY")
    project.write("refunds.txt", "You handle refunds within 14 days.")
    replayed = app("--llm-cache=replay", "--llm-max-calls=0", function=function)
    assert (replayed.outcomes, len(server.calls)) == ({"r0": "ERROR", "r1": "PASS", "r2": "PASS"}, 3)
    was, now = "…ndle refunds within 30 days.", "…ndle refunds within 14 days."
    assert f'`messages[0].content` was {was}" and is now {now}"' in replayed.records[0]["reason"]

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert (app("--llm-cache=reuse", function=function).ret, server.prompts[3:]) == (0, ["say w0"])


def test_samples_and_repeated_requests_stay_independent(server, app):
    numbers = iter(range(100))
    server.script = lambda call: f"{call.prompt} {next(numbers)}"

    def replies():
        result = app("--llm-cache=reuse", "--llm-repeat=2", "-k", "r0", function="twice")
        return [sample["turns"][0]["reply"] for sample in result.record["samples"]]

    assert replies() == replies() == ["say w0 0 say w0 1", "say w0 2 say w0 3"]


def test_a_replay_that_runs_out_during_the_extra_samples_of_a_baseline_is_no_error(project, app):
    app("--llm-cache=reuse", "--llm-repeat=5")
    assert app("--llm-cache=replay", "--llm-confirm", "--llm-save-baseline=baseline.json").ret == 0
    entries = json.loads((project.path / "baseline.json").read_bytes())["cases"]
    assert [entry["samples"] for entry in entries] == [5] * 3


def test_the_budget_counts_the_inner_calls_even_if_the_application_hides_the_refusal(server, app):
    result = app("--llm-max-calls=2", function="forgiving")
    assert (list(result.outcomes.values()), len(server.calls)) == (["PASS", "PASS", "ERROR"], 2)
    assert app("--llm-max-cost=0.000001", function="ask").outcomes == {"r0": "PASS", "r1": "ERROR", "r2": "ERROR"}


def test_a_failed_attempt_is_not_stored_and_its_retry_is_replayed(server, app):
    server.in_turn(Raw(500, "{}", {"retry-after-ms": "1"}), "say w0")
    assert app("--llm-cache=reuse", "-k", "r0").ret == app("--llm-cache=replay", "-k", "r0").ret == 0
    assert len(server.calls) == 2


@pytest.mark.parametrize("concurrent", [True, False])
def test_the_calls_of_tests_and_checks_are_counted_once_and_logged_with_our_own(project, server, app, concurrent):
    project.write(
        "test_a.py",
        f"""
        import app, pytest
        pytestmark = pytest.mark.llm_case(concurrent={concurrent})
        def test_own_function(): assert app.forgiving("say w1") == "say w1"
        @pytest.mark.llm(models=["bot=direct:bot"])
        def test_check(llm): llm("say w2").expect(python="app:metric")
        """,
    )
    project.pytester.syspathinsert()
    own, checked = app("test_a.py", function=None).records
    assert (own["outcome"], own["usage"]["calls"]) == ("PASS", 1)
    assert (checked["usage"]["calls"], checked["judge_usage"]["input_tokens"]) == (1, 10)
    sent = [call.model for call in server.calls]
    ours, metric = checked["details"]["calls"]
    assert (ours["caller"], ours["request"], ours["response"]) == (
        "bot",
        server.calls[sent.index("bot")].body,
        "say w2",
    )
    assert (metric["caller"], metric["request"]["messages"][0]["content"]) == ("python", "You handle all the rest.")

    project.write("other.txt", "Edited.")
    assert set(app("test_a.py", "--llm-cache=replay", function=None).outcomes.values()) == {"ERROR"}


def test_other_traffic_and_other_tests_are_left_alone_and_nothing_stays_patched(project, server, app):
    before = httpx.Client.send, httpx2.AsyncClient.send
    project.write(
        "app.py",
        f"""{APP}
def orders(question):
    import httpx
    return httpx.post("{server.url}/orders", json={{"model": "m", "messages": messages(question)}}).text
""",
    )
    project.write("test_unit.py", "import app\ndef test_it(): assert app.ask('hi') == 'hi'")
    project.pytester.syspathinsert()
    result = app("--llm-cache=replay", function="orders")
    result.assert_outcomes(passed=4)
    assert "--llm-capture saw no model call" in result.text and "leaves such tests alone" in result.text
    assert before == (httpx.Client.send, httpx2.AsyncClient.send)


def test_a_call_in_a_fixture_is_named_and_never_reaches_the_provider_in_a_replay(project, server, app):
    project.write("conftest.py", "import app, pytest\n@pytest.fixture(autouse=True)\ndef warm(): app.forgiving('hi')")
    result = app("--llm-cache=replay")
    assert "outside any case" in result.text and set(result.outcomes.values()) == {"ERROR"}
    assert not server.calls


def test_without_the_flag_a_replay_and_a_budget_say_what_they_cannot_see(project, app):
    project.write("eval_rows.yaml", "cases: [{prompt: w, expect: {python: 'app:metric'}}]")
    for flag in ("--llm-cache=replay", "--llm-max-calls=9"):
        assert "cannot see the model calls that a `python` check makes" in project.run("eval_rows.yaml", flag).text


def test_a_stored_call_of_format_1_is_replayed(project, app, monkeypatch):
    shutil.copytree(SAMPLES / "formats/captured-1", project.path / "replies")
    (entry,) = project.path.glob("replies/captured/*/*.json")
    monkeypatch.setenv("OPENAI_BASE_URL", json.loads(entry.read_text())["url"].removesuffix("/chat/completions"))
    assert app("--llm-cache=replay", "--llm-cache-dir=replies", "-k", "r0").outcomes == {"r0": "PASS"}
