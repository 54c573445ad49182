"""The classifier-backed checks, on real Hugging Face models."""

import json
from pathlib import Path

import pytest
import torch
import transformers
import yaml

from tests.support.project import turn_of

NLI = "cross-encoder/nli-deberta-v3-small"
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
        {"id": f"c{number}", "prompt": question, "evidence": RETURNS, "vars": {"reply": reply}, "expect": expect}
        for number, (question, reply, expect) in enumerate(cases)
    ]
    project.write("eval_a.yaml", json.dumps({"cases": listed}))
    flags = (f"--llm-judge=classifier:{model}", *flags)
    return project.run(*flags, model="column:reply", subprocess=True)


def test_as_the_judge_it_sees_wrong_numbers_dates_and_negations(project):
    traps = yaml.safe_load(Path(__file__).with_name("answer_traps.yaml").read_text("utf-8"))
    cases, wanted = [], []
    for trap in traps:
        for kind, outcome in (("right", "PASS"), ("wrong", "FAIL")):
            cases += [(trap["question"], reply, {"answer": trap["reference"]}) for reply in trap[kind]]
            wanted += [outcome] * len(trap[kind])
    records = judge(project, cases).records
    assert [case for case, want, record in zip(cases, wanted, records, strict=True) if record["outcome"] != want] == []


def test_as_the_judge_it_decides_mentions_and_grounded_and_warns_of_another_script(project):
    points = {"mentions": ["that a receipt is needed", "Helmets can be returned within 30 days."]}
    wanted = [
        ("You have 30 days to return a helmet. You must bring the receipt.", points, "PASS"),
        ("You have 30 days to return a helmet.", points, "FAIL"),
        ("You have 30 days to return a helmet. No receipt is needed.", points, "FAIL"),
        (f"Hello! {RETURNS} Is there anything else I can help you with?", {"grounded": True}, "PASS"),
        (f"{RETURNS} Did you know that shipping is free?", {"grounded": True}, "FAIL"),
        ("Hello!", {"grounded": True}, "FAIL"),
        ("It might be 30 days.", {"not": {"answer": "30 days"}}, "ERROR"),
        ("三十天", {"answer": "九十天"}, "FAIL"),
    ]
    result = judge(project, [("How long do I have to return a helmet?", *case[:2]) for case in wanted])
    assert outcomes(result.records) == [outcome for *_, outcome in wanted]
    assert result.text.count("not in the Latin script") == 1


def test_a_model_that_knows_no_entailment_is_no_judge_and_inherits_no_verdict(project):
    cases = [("Where?", "In Paris.", {"answer": "Paris"})]
    assert judge(project, cases).record["outcome"] == "PASS"
    (project.path / "out").rename(project.path / "earlier")
    record = judge(project, cases, SENTIMENT, "--llm-resume=earlier").record
    assert record["outcome"] == "ERROR" and "Name an entailment model" in record["reason"]


def test_a_dry_run_loads_no_model(project):
    result = judge(project, [("Where?", "In Paris.", {"answer": "Paris"})], "./absent", "--llm-dry-run")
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
