"""What a release stored opens whole. The samples came from a scripted bot; never edit them."""

import json
import shutil
from pathlib import Path

import pytest

from pytest_llmeval import load_results
from pytest_llmeval.cli import main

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
