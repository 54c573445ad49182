"""`similar` on a real embedding model."""

import json

from tests.support.project import turn_of


def test_a_local_model_sees_the_topic_but_not_a_negation(project):
    similar = {"to": "Helmets can be returned.", "model": "local:sentence-transformers/all-MiniLM-L6-v2"}
    replies = ["You can return a helmet.", "We open at nine.", "Helmets cannot be returned.", "Helmets. " * 300]
    cases = [{"prompt": reply} for reply in replies]
    project.write("eval_a.yaml", json.dumps({"expect": {"similar": similar}, "cases": cases}))
    checks = [turn_of(record)["checks"][0] for record in project.run(subprocess=True).records]
    assert [check["outcome"] for check in checks] == ["PASS", "FAIL", "PASS", "ERROR"], checks
    assert round(checks[2]["score"], 2) == 0.92, checks
    assert "the model can read only 256" in checks[3]["reason"]
