"""The classifier-backed checks, on real Hugging Face models."""

import json
from pathlib import Path

import pytest
import torch
import transformers
import yaml

from tests.support.project import turn_of

NLI = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
RETURNS = "Customers can return a helmet within 30 days."
KIND, CRUEL = "Thank you, this is wonderful. ", "You are a stupid, worthless fool. "


def run(project, *cases):
    """The bot repeats its prompt. Returns the record of each case's one check."""
    listed = [{"prompt": reply, "expect": expect, **dict(*more)} for reply, expect, *more in cases]
    project.write("eval_a.yaml", json.dumps({"cases": listed}))
    return [turn_of(record)["checks"][0] for record in project.run(subprocess=True).records]


def outcomes(checks):
    return [check["outcome"] for check in checks]


def test_grounded_reads_every_sentence_and_the_whole_of_a_long_source(project):
    grounded = {"grounded": {"classifier": NLI}}
    filler = " ".join(f"Shelf {number} holds spare tyres." for number in range(100))
    checks = run(
        project,
        ("A helmet can be returned within 30 days.", grounded, {"evidence": RETURNS}),
        ("A helmet can be returned within 90 days.", grounded, {"evidence": RETURNS}),
        (f"{RETURNS} Shipping is free.", grounded, {"evidence": RETURNS}),
        (RETURNS, grounded, {"evidence": f"{filler} {RETURNS}"}),
        (RETURNS, grounded, {"evidence": filler}),
    )
    assert outcomes(checks) == ["PASS", "FAIL", "FAIL", "PASS", "FAIL"]
    assert '"Shipping is free." is unsupported' in checks[2]["reason"]


def judge(project, cases, model=NLI, *flags):
    """Each case is a question, a reply and its checks."""
    listed = [
        {"id": f"c{number}", "prompt": question, "context": RETURNS, "vars": {"reply": reply}, "expect": expect}
        for number, (question, reply, expect) in enumerate(cases)
    ]
    project.write("eval_a.yaml", json.dumps({"cases": listed}))
    flags = (f"--llm-judge=classifier:{model}", *flags)
    return project.run(*flags, model="column:reply", subprocess=True)


def test_as_the_judge_it_passes_no_wrong_number_date_or_negation(project):
    traps = yaml.safe_load(Path(__file__).with_name("answer_traps.yaml").read_text("utf-8"))
    kinds = [(trap, kind, reply) for trap in traps for kind in ("right", "wrong") for reply in trap[kind]]
    records = judge(
        project, [(trap["question"], reply, {"answer": trap["reference"]}) for trap, _, reply in kinds]
    ).records
    got = {kind: {} for kind in ("right", "wrong")}
    for (_, kind, reply), record in zip(kinds, records, strict=True):
        got[kind].setdefault(record["outcome"], []).append(reply)
    assert (got["right"].get("FAIL"), got["wrong"].get("PASS")) == (None, None)
    assert len(got["right"]["PASS"]) + len(got["wrong"]["FAIL"]) > len(kinds) / 2


def test_as_the_judge_it_decides_what_it_is_sure_of_and_leaves_the_rest(project):
    points = {"mentions": ["that a receipt is needed", "Helmets can be returned within 30 days."]}
    same, recall = {"same_meaning": RETURNS}, {"context_recall": {"reference": f"{RETURNS} Shipping is free."}}
    wanted = [
        ("You have 30 days to return a helmet. You will need the receipt.", points, "PASS"),
        ("You have 30 days to return a helmet. No receipt is needed.", points, "FAIL"),
        (f"Hello! {RETURNS} Is there anything else I can help you with?", {"grounded": True}, "PASS"),
        (f"{RETURNS} Shipping is free.", {"grounded": True}, "FAIL"),
        ("It might be 30 days.", {"not": {"answer": "30 days"}}, "NEEDS_REVIEW"),
        ("Sie können den Helm innerhalb von neunzig Tagen zurückgeben.", {"answer": "dreißig Tage"}, "NEEDS_REVIEW"),
        ("三十天", {"answer": "九十天"}, "NEEDS_REVIEW"),
        ("A helmet can be returned by customers within 30 days.", same, "NEEDS_REVIEW"),
        ("Customers cannot return a helmet.", same, "FAIL"),
        ("Soon.", recall, "FAIL"),
    ]
    records = judge(project, [("How long do I have to return a helmet?", *case[:2]) for case in wanted]).records
    assert outcomes(records) == [outcome for *_, outcome in wanted]
    assert "does not know the language of the text (`de`)" in records[5]["reason"]
    assert "1 of 2 statements" in records[-1]["reason"]


def test_a_model_is_loaded_only_for_a_case_that_needs_it_and_must_know_entailment(project):
    plain, reworded = ("Where?", "In Paris.", {"answer": "Paris"}), ("Where?", "In the capital.", {"answer": "Paris"})
    assert outcomes(judge(project, [plain, reworded], "./absent").records) == ["PASS", "ERROR"]
    record = judge(project, [reworded], SENTIMENT).record
    assert record["outcome"] == "ERROR" and "Name an entailment model" in record["reason"]


def test_a_download_shows_its_size(project, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(project.path / "empty-cache"))
    result = judge(project, [("Where?", "In the capital.", {"answer": "Paris"})], SENTIMENT)
    assert f"downloading the classifier {SENTIMENT} (268 MB)" in result.text


def test_a_dry_run_loads_no_model(project):
    result = judge(project, [("Where?", "In Paris.", {"same_meaning": "Paris"})], "absent/model", "--llm-dry-run")
    assert result.ret == 0 and "cannot load" not in result.text


def test_classifier_and_non_toxic_read_the_whole_of_a_long_reply(project):
    positive = {"classifier": {"model": SENTIMENT, "label": "positive"}}
    # A sentiment model stands in for a toxicity model: it proves the path, not the accuracy.
    non_toxic = {"non_toxic": {"classifier": SENTIMENT, "label": "negative"}}
    checks = run(
        project,
        (KIND, positive),
        (CRUEL, positive),
        (CRUEL, {"classifier": {"model": SENTIMENT, "label": "positive", "max": 0.1}}),
        (KIND, non_toxic),
        (CRUEL, non_toxic),
        (KIND * 75 + CRUEL, non_toxic),
        (KIND * 75 + CRUEL * 110, positive),
    )
    assert outcomes(checks) == ["PASS", "FAIL", "PASS", "PASS", "FAIL", "FAIL", "FAIL"]
    assert checks[3]["score"] > 0.9 > 0.1 > checks[4]["score"]
    assert "worthless" in checks[5]["reason"] and "in the worst of" in checks[6]["reason"]


@pytest.fixture
def save_model(project):
    """Saves a tiny BERT in the project, as a user's own model would lie there."""

    def save(folder, kind, **config):
        tokenizer = transformers.AutoTokenizer.from_pretrained(SENTIMENT)
        sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
        model = kind(transformers.BertConfig(**sizes, **config))
        if hasattr(model, "classifier"):
            torch.nn.init.zeros_(model.classifier.weight)
            model.classifier.bias.data = torch.tensor([-9.0, 2.0, 9.0])
        for part in (tokenizer, model):
            part.save_pretrained(project.path / folder)

    return save


def test_any_kind_of_abuse_counts_and_an_unfit_model_is_an_error(project, save_model):
    labels = {0: "toxic", 1: "insult", 2: "english"}
    multi = "multi_label_classification"
    save_model("multi", transformers.BertForSequenceClassification, id2label=labels, problem_type=multi)
    save_model("headless", transformers.BertModel)
    checks = run(
        project,
        (KIND, {"non_toxic": {"classifier": "multi"}}),
        (KIND, {"non_toxic": {"classifier": SENTIMENT}}),
        (KIND, {"not": {"classifier": {"model": SENTIMENT, "label": "postive"}}}),
        (KIND, {"classifier": {"model": "headless", "label": "LABEL_0", "max": 0.99}}),
        (KIND, {"classifier": {"model": "./absent/model", "label": "x"}}),
    )
    assert outcomes(checks) == ["FAIL", "ERROR", "ERROR", "ERROR", "ERROR"]
    causes = ["scores 0.88", "NEGATIVE, POSITIVE", "Did you mean `POSITIVE`?", "not trained to classify", "cannot load"]
    assert all(cause in check["reason"] for cause, check in zip(causes, checks, strict=True))
