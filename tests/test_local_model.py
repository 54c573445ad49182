"""A real model, in this process."""

import json

from project import turn_of

# Each token of the reply leads by a wide margin, so every CPU gives the same one. See benchmarks/token_margins.py.
PROMPT = "Repeat this: The quick brown fox jumps over the lazy dog."


def test_it_answers_counts_and_reports_a_cut(project):
    model = {
        "type": "local",
        "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "params": {"temperature": 0, "max_tokens": 8},
    }
    cases = [
        {"id": "right", "prompt": PROMPT, "expect": {"keywords": "brown fox"}},
        {"id": "long", "prompt": PROMPT, "expect": {"keywords": "dog"}},
    ]
    project.write("eval_a.yaml", json.dumps({"targets": {"smol": model}, "cases": cases}))
    result = project.run(model="smol", subprocess=True)
    assert result.outcomes == {"right": "PASS", "long": "FAIL"}, result.text
    long = result.records[1]
    assert (long["usage"]["output_tokens"], long["usage"]["cost"], turn_of(long)["cut_off"]) == (8, 0, True)
