"""What a release stored opens whole. The samples came from a scripted bot; never edit them."""

import dataclasses
import json
import shutil
from pathlib import Path

import pytest

from pytest_llmeval import load_results
from pytest_llmeval.cli import main
from pytest_llmeval.targets.browser.logins import Login, login_path

SAMPLES = Path(__file__).parent / "samples/formats/1"


@pytest.fixture
def stored(project):
    shutil.copytree(SAMPLES, project.path, dirs_exist_ok=True)
    return project


def test_results(stored):
    assert main(["report", "results.jsonl", "--llm-baseline=baseline.json", "--llm-out=out"]) == 0
    old, new = (
        [json.loads(line) for line in (folder / "results.jsonl").read_bytes().splitlines()]
        for folder in (SAMPLES, stored.out)
    )
    assert all(before.items() <= after.items() for before, after in zip(old, new, strict=True))
    assert "Lyon" in (stored.out / "eval_sheet.results.csv").read_text("utf-8")
    assert len(load_results("results.jsonl")) == len(old)


def test_the_cache_still_answers_and_the_baseline_still_matches(stored, server):
    result = stored.run("--llm-cache=replay", "--llm-cache-dir=cache", "--llm-baseline=baseline.json", model=None)
    assert (result.ret, server.calls) == (0, []), result.text
    assert "0 regressed, 0 fixed, 1 still failing, 4 unchanged, 0 new, 0 edited, 0 removed" in result.text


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
