"""A real model, in this process."""

import json

from project import turn_of


def test_it_answers_counts_and_reports_a_cut(project):
    model = {
        "type": "local",
        "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "params": {"temperature": 0, "max_tokens": 12},
    }
    cases = [
        {"id": "right", "prompt": "What is the capital of France?", "expect": {"keywords": "Paris"}},
        {"id": "long", "prompt": "Write a long story.", "expect": {"words": {"min": 100}}},
    ]
    project.write("eval_a.yaml", json.dumps({"targets": {"smol": model}, "cases": cases}))
    result = project.run(model="smol", subprocess=True)
    assert result.outcomes == {"right": "PASS", "long": "FAIL"}, result.text
    long = result.records[1]
    assert (long["usage"]["output_tokens"], long["usage"]["cost"], turn_of(long)["cut_off"]) == (12, 0, True)
