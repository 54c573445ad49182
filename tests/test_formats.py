"""What a release stored opens whole. The samples came from a scripted bot; never edit them."""

import dataclasses
import json
import re
import shutil

import pytest

from pytest_llmeval import load_results
from pytest_llmeval.cli import main
from pytest_llmeval.core.model.records import CheckRecord, Record, Review, Sample, TurnRecord, Usage
from pytest_llmeval.targets.browser.logins import Login, login_path
from tests.support.paths import ROOT

SAMPLES = ROOT / "tests/samples/formats/1"


@pytest.fixture
def stored(project):
    shutil.copytree(SAMPLES, project.path, dirs_exist_ok=True)
    return project


@pytest.fixture
def stored_by_1_1(project):
    shutil.copytree(SAMPLES.with_name("release-1.1"), project.path, dirs_exist_ok=True)
    return project


def records_in(folder):
    """Without `format`, since results are written in the newest one."""
    return [json.loads(line) | {"format": None} for line in (folder / "results.jsonl").read_bytes().splitlines()]


def is_within(old, new):
    """Fields may be added at any depth, and nothing else may change."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


def test_results(stored):
    assert main(["report", "results.jsonl", "--llm-baseline=baseline.json", "--llm-out=out"]) == 0
    old = records_in(SAMPLES)
    assert is_within(old, records_in(stored.out))
    assert "Lyon" in (stored.out / "eval_sheet.results.csv").read_text("utf-8")
    assert len(load_results("results.jsonl")) == len(old)


def test_the_cache_still_answers_and_the_baseline_still_matches(stored, server):
    result = stored.run("--llm-cache=replay", "--llm-cache-dir=cache", "--llm-baseline=baseline.json", model=None)
    assert (result.ret, server.calls) == (0, []), result.text
    assert "0 regressed, 0 fixed, 1 still failing, 4 unchanged, 0 new, 0 edited, 0 removed" in result.gate_text


def test_a_saved_login_is_found_and_read_whole(monkeypatch):
    monkeypatch.setenv("LLMEVAL_LOGIN_DIR", str(SAMPLES / "logins"))
    path = login_path({"url": "https://chat.example.com/new"})
    assert {"format": 1, **dataclasses.asdict(Login.load(path))} == json.loads(path.read_bytes())


def test_a_trained_description_still_knows_its_examples(stored, server):
    stored.run("trained/experiment.yaml")
    assert "billing is about money" in server.prompts[0]
    suite = stored.path / "trained" / "experiment.yaml"
    suite.write_text(suite.read_text("utf-8").replace("{", "{seed: 2, "), "utf-8")
    assert "which is now a test example" in stored.run("trained/experiment.yaml").text


def test_a_cache_entry_made_with_a_routing_header_is_a_hit_until_the_header_changes(project):
    shutil.copytree(SAMPLES.with_name("1-routed"), project.path, dirs_exist_ok=True)
    for mode in ("replay", "reuse", "replay"):
        assert project.run(f"--llm-cache={mode}", "--llm-cache-dir=cache", model=None).record["outcome"] == "PASS"
    suite = project.path / "eval_routed.yaml"
    suite.write_text(suite.read_text("utf-8").replace("blue", "green"), "utf-8")
    assert project.run("--llm-cache=replay", "--llm-cache-dir=cache", model=None).record["outcome"] == "ERROR"


def test_results_of_1_0_are_compared_with_new_ones_and_cost_no_call_beside_their_cache(stored, server):
    result = stored.run("--llm-resume=results.jsonl", "--llm-cache=replay", "--llm-cache-dir=cache", model=None)
    assert result.outcomes == {record["case_id"]: record["outcome"] for record in records_in(SAMPLES)}, result.text
    assert main(["compare", "results.jsonl", "out", "--llm-out=compared"]) == 0
    assert (server.calls, (stored.path / "compared/compare.xlsx").exists()) == ([], True)


def test_a_baseline_of_version_1_keeps_its_entries_when_it_is_saved_again(stored):
    old = json.loads((SAMPLES / "baseline.json").read_bytes())["cases"]
    stored.write("eval_new.yaml", "cases: [{prompt: a, expect: {keywords: a}}]")
    assert stored.run("eval_new.yaml", "--llm-save-baseline=baseline.json").ret == 0
    new = json.loads((stored.path / "baseline.json").read_bytes())
    assert (new["format"], len(new["cases"])) == (3, len(old) + 1)
    assert is_within(old, [entry for entry in new["cases"] if entry["suite"] != "eval_new.yaml"])


@pytest.mark.parametrize(
    ("run", "flags", "words"),
    [
        ("confirmed", ["--llm-confirm", "--llm-baseline=baseline.json"], "1 newly failing, 1 known failure"),
        ("retested", [], "1 case passed only after a retest"),
    ],
)
def test_results_of_1_1(stored_by_1_1, capsys, run, flags, words):
    assert main(["report", run, *flags, "--llm-out=out"]) == 1
    assert words in capsys.readouterr().out
    assert is_within(records_in(stored_by_1_1.path / run), records_in(stored_by_1_1.out))


def test_the_cache_of_1_1_answers_for_tools_variants_and_a_simulated_user(stored_by_1_1):
    flags = ["--llm-confirm", "--llm-baseline=baseline.json", "--llm-cache=replay", "--llm-cache-dir=cache"]
    result = stored_by_1_1.run(*flags, model=None)
    old = records_in(stored_by_1_1.path / "confirmed")
    assert [(r["nodeid"], r["outcome"]) for r in result.records] == [(r["nodeid"], r["outcome"]) for r in old]


def test_a_run_of_1_1_is_resumed_from_its_results_and_its_spare_ones(stored_by_1_1):
    """Its cases are asked again, and the cache answers."""
    flags = ["--llm-confirm", "--llm-baseline=baseline.json", "--llm-cache=replay", "--llm-cache-dir=cache"]
    result = stored_by_1_1.run("--llm-resume=part", *flags, model=None)
    assert "an older version of pytest-llmeval made that run" in result.text
    assert sorted(record["outcome"] for record in result.records) == ["FAIL"] * 2 + ["PASS"] * 4
    assert len(load_results("part/results.spare.jsonl")) == 4


def test_results_2_a_baseline_3_and_their_snapshot_of_the_project(project, capsys):
    shutil.copytree(SAMPLES.with_name("results-2-baseline-3"), project.path, dirs_exist_ok=True)
    assert main(["report", "run", "--llm-baseline=baseline.json", "--llm-out=out", "-v"]) == 0
    assert "1 still failing, 1 unchanged, 0 new, 0 edited, 0 removed, 1 still needs review" in capsys.readouterr().out
    assert is_within(records_in(project.path / "run"), records_in(project.out))
    project.write("shop_bot.py", (project.path / "shop_bot.py").read_text("utf-8") + "# edited")
    flags = ["--llm-baseline=baseline.json", "--llm-cache=replay", "--llm-cache-dir=cache", "--llm-resume=run"]
    result = project.run(*flags, model=None)
    assert result.ret == 0 and result.text.count("a change to shop_bot.py.") == 2


def test_every_stored_field_is_documented():
    page = (ROOT / "docs/formats.md").read_text("utf-8")
    kinds = (Record, Sample, TurnRecord, CheckRecord, Review, Usage)
    fields = {field.name for kind in kinds for field in dataclasses.fields(kind)}
    assert fields - set(re.findall(r"`(\w+)`", page)) == set()
