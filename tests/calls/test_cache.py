"""--llm-cache."""

import itertools
import json

import PIL.Image
import pytest

from tests.support.project import turn_of
from tests.support.scripted import Raw, completion

REUSE, REPLAY = "--llm-cache=reuse", "--llm-cache=replay"


def entries(project):
    return sorted(project.path.glob(".llmeval-cache/*/*.json"))


def test_each_cache_mode_reads_and_writes_as_documented(project, server):
    project.numbered(2)
    project.run("--llm-cache=off")
    project.run(REPLAY).assert_outcomes(errors=2)
    assert (len(server.calls), entries(project)) == (2, [])
    project.run()
    project.run()
    assert len(server.calls) == 6
    project.numbered(3, failing=[0])
    result = project.run(REUSE)
    result.assert_outcomes(passed=2, failed=1)
    assert server.prompts[6:] == ["say w2"]
    assert "2 of 3 replies reused" in result.text
    assert "2 of 3 replies reused" in (project.out / "summary.md").read_text("utf-8")


def test_cache_hit_keeps_its_tokens_and_cost_and_spends_no_budget(project):
    project.numbered(1)
    first = project.run(model="direct:gpt-4o").record["usage"]
    again = project.run(REUSE, "--llm-max-calls=0", "--llm-max-cost=0", model="direct:gpt-4o").record["usage"]
    assert again == {**first, "reused": 1}


@pytest.mark.parametrize(
    ("change", "asked_again"),
    [
        ({"target": {"params": {"temperature": 1}}}, True),
        ({"target": {"params": {"max_tokens": 9}}}, True),
        ({"target": {"version": "2"}}, True),
        ({"target": {"headers": {"X-Variant": "b"}}}, True),
        ({"target": {"headers": {"X-Routing-Key": "b"}}}, True),
        ({"target": {"headers": {"X-Author": "b"}}}, True),
        ({"target": {"headers": {"X-Api-Key": "another-key"}}}, False),
        ({"env": {"WHICH": "other"}}, True),
        ({"case": {"system": "Other."}}, True),
        ({"case": {"context": "More."}}, True),
        ({"case": {"mode": "Deep"}}, True),
        ({"colour": "blue"}, True),
        ({"target": {"api_key": "another-key"}}, False),
        ({"target": {"headers": {"Authorization": "Bearer another-key"}}}, False),
        ({"target": {"concurrency": 3}}, False),
        ({"case": {"id": "renamed", "evidence": "E", "tags": "t"}}, False),
    ],
    ids=str,
)
def test_cache_key_covers_everything_that_can_change_a_reply(project, server, monkeypatch, change, asked_again):
    for given in ({}, change):
        monkeypatch.setenv("WHICH", given.get("env", {}).get("WHICH", "x"))
        PIL.Image.new("RGB", (2, 2), given.get("colour", "red")).save(project.path / "a.png")
        target = {"type": "direct", "model": "${WHICH}", "modes": {"Deep": {}}, **given.get("target", {})}
        case = {"prompt": "P", "image": "a.png", **given.get("case", {})}
        project.write("eval_a.yaml", json.dumps({"targets": {"bot": target}, "cases": [case]}))
        assert project.run(REUSE, model="bot").record["outcome"] == "RECORDED"
    assert len(server.calls) == 1 + asked_again


def routed(project, value):
    target = {"type": "direct", "model": "x", "headers": {"X-Routing-Key": value}}
    project.write("llmeval.yaml", json.dumps({"targets": {"bot": target}}))


def test_variable_that_may_not_be_a_credential_affects_cache_hits_if_it_is_set(project, server, monkeypatch):
    project.numbered(1)
    routed(project, "${ROUTING_KEY}")
    for value, calls in (("blue", 1), ("blue", 1), ("green", 2)):
        monkeypatch.setenv("ROUTING_KEY", value)
        project.run(REUSE, model="bot")
        assert len(server.calls) == calls
    monkeypatch.delenv("ROUTING_KEY")
    project.run(REPLAY, model="bot").assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("refreshed", "is_kept"),
    [(completion("say w0", "content_filter"), False), (Raw(400), False), (Raw(404), True), (Raw(500), True)],
)
def test_refused_refresh_removes_the_older_reply_from_the_cache(project, server, refreshed, is_kept):
    project.numbered(1)
    server.in_turn("say w0", refreshed)
    project.run().assert_outcomes(passed=1)
    project.run("--llm-retries=0").assert_outcomes(errors=1)
    assert project.run(REUSE).record["outcome"] == ("PASS" if is_kept else "ERROR")


def test_another_address_does_not_share_cached_replies(project, server, monkeypatch):
    project.numbered(1)
    project.run()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/other")
    project.run(REPLAY).assert_outcomes(errors=1)


def test_duplicate_cases_reruns_and_repeated_asks_replay_as_they_happened(project, server):
    count = itertools.count()
    server.script = lambda call: f"n{next(count)}"
    project.write("eval_a.yaml", "cases: [{prompt: same}, {prompt: same}, {prompt: other, expect: {keywords: never}}]")
    project.write("test_it.py", "def test_it(llm):\n    assert llm('same').text != llm('same').text")
    runs = [project.run("-p", "rerunfailures", "--reruns=1", cache).records for cache in (REUSE, REPLAY)]
    first, second = ([turn["reply"] for r in records for turn in r["samples"][0]["turns"]] for records in runs)
    assert first == second
    assert len(set(first)) == len(server.calls) == 6


def test_ci_can_replay_committed_files_with_no_key(project, monkeypatch):
    project.write("llmeval.yaml", "targets: {bot: {type: direct, model: x, api_key: '${MY_KEY}'}}")
    project.numbered(2)
    monkeypatch.setenv("MY_KEY", "key-123456")
    project.run("--llm-cache-dir=replies", model="bot")
    monkeypatch.delenv("MY_KEY")
    project.run("--llm-cache-dir=replies", REPLAY, model="bot").assert_outcomes(passed=2)
    assert not (project.path / "replies/.gitignore").exists()


@pytest.mark.parametrize(
    "damage", [lambda d: d[:30], lambda d: b"[]", lambda d: d.replace(b"w0", b"w9"), lambda d: b"\xff"]
)
def test_a_damaged_entry_is_a_miss(project, server, damage):
    project.numbered(1)
    project.run()
    (entry,) = entries(project)
    entry.write_bytes(damage(entry.read_bytes()))
    project.run(REUSE).assert_outcomes(passed=1)
    assert len(server.calls) == 2


def test_errors_are_never_stored(project, server):
    server.in_turn(Raw(400), "w0")
    project.numbered(1)
    project.run(REUSE).assert_outcomes(errors=1)
    project.run(REUSE).assert_outcomes(passed=1)


@pytest.mark.parametrize(("version", "reply"), [("", "new"), (", version: abc", "old")])
def test_a_function_is_reused_only_under_a_version(project, version, reply):
    project.write("llmeval.yaml", f"targets: {{mine: {{type: python, function: 'mybot:bot'{version}}}}}")
    project.write("mybot.py", "def bot(prompt):\n    with open('reply.txt') as file:\n        return file.read()")
    for text, failing in (("old", []), ("new", [0])):
        project.write("reply.txt", text)
        project.numbered(1, failing=failing)
        record = project.run(REUSE, model="mine").record
    assert turn_of(record)["reply"] == reply


def test_unwritable_cache_does_not_lose_the_reply(project):
    project.numbered(1)
    project.write("blocked", "a file")
    result = project.run("--llm-cache-dir=blocked")
    result.assert_outcomes(passed=1)
    assert "Replies are not being cached" in result.text


def test_a_function_of_the_same_name_and_version_in_another_folder_is_another_bot(project):
    for name in "ab":
        project.write(f"{name}/mybot.py", f"def bot(prompt): return '{name}'")
        project.write(f"{name}/llmeval.yaml", "targets: {mine: {type: python, function: 'mybot:bot', version: v1}}")
        project.write(f"{name}/eval_it.yaml", "cases: [{prompt: x, expect: {equals: a}}]")
    project.run(REUSE, "--llm-concurrency=1", model="mine").assert_outcomes(passed=1, failed=1)


@pytest.mark.parametrize("variable", ["AUTH_BOT_URL", "BOT_AUTH"])
def test_an_address_is_in_the_key_whatever_its_variable_is_called(project, server, monkeypatch, variable):
    project.write("llmeval.yaml", f"targets: {{bot: {{type: direct, model: x, base_url: '${{{variable}}}'}}}}")
    project.numbered(1)
    for path in ("/a", "/b"):
        monkeypatch.setenv(variable, server.url + path)
        project.run(REUSE, model="bot")
    assert len(server.calls) == 2
