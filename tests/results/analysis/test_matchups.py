"""The wins, ties and losses of `no_worse`, and the ranking that they give."""

from pytest_llmeval.core.model.records import CheckRecord, Outcome
from pytest_llmeval.reports.scores import ranking_in_words
from tests.support.reported import record, run_of, turn


def column(model, results, **more):
    """A record for each result. Several words in one are the turns of that case."""
    for number, words in enumerate(results):
        outcome = Outcome.FAIL if "loss" in words else Outcome.PASS
        data = [{"comparison": word, "against": "old", **more} for word in words.split()]
        turns = [turn(checks=[CheckRecord("no_worse", outcome, "", data=one)]) for one in data]
        yield record(f"c{number}", outcome, model, turns=turns)


def test_variants_are_ranked_by_wins_minus_losses_and_the_reference_has_no_lead_from_never_losing():
    run = run_of(
        *column("old", ["tie"] * 10, is_reference=True),
        *column("curt", ["loss"] * 3 + ["win loss"] + ["tie"] * 6),
        *column("warm", ["win win"] * 9 + ["loss"]),
    )
    *matchups, by_pass_rate, _ = ranking_in_words(run)
    assert matchups == [
        "warm against old: 9 wins, 0 ties, 1 loss. The difference is too large to be chance.",
        "curt against old: 0 wins, 7 ties, 3 losses. The difference could be chance.",
        "Ranked by wins minus losses, per 100 cases: warm +80, old 0, curt -30.",
    ]
    assert by_pass_rate == "Ranked on the same 10 cases: warm 90%, curt 60%."
