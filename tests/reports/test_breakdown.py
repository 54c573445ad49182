"""Pass rates by a sheet's own columns."""

import pytest

from pytest_llmeval.core.model.records import Outcome, Record
from pytest_llmeval.reports.breakdown import by_column
from tests.support.reported import record


def passes(breakdown):
    tallies = {group.name: group.tally("bot") for group in breakdown.groups}
    return [(name, tally.outcomes[Outcome.PASS], tally.judged) for name, tally in tallies.items()]


def test_only_columns_that_describe_the_rows_are_broken_down(project, server):
    header = ["ID", "Category", "Prompt", "Expected Keywords", "Owner", "Comment", "old Evaluation Result"]
    project.csv(
        "eval_shop.csv",
        header,
        ["a", "Billing", "yes", "yes", "QA", "first", "PASS"],
        ["b", "billing ", "yes", "yes", "QA", "second", "PASS"],
        ["c", "Returns", "no", "yes", "QA", "", "FAIL"],
        ["d", "Returns", "no", "no", "QA", "", "FAIL"],
        ["e", "", "no", "", "QA", "", "FAIL"],
    )
    (breakdown,) = by_column(map(Record.from_dict, project.run().records))
    assert breakdown.column == "Category"
    assert passes(breakdown) == [("Returns", 1, 2), ("Billing", 2, 2), ("(blank)", 0, 0)]


@pytest.mark.parametrize(
    ("values", "is_broken_down"),
    [
        (["a", "a", "b"], True),
        (["x", "x", "", ""], True),
        (["a", "b", "c"], False),
        (["a", "a"], False),
        (["long " * 20, "long " * 20, "b", "b"], False),
        ([str(number // 2) for number in range(200)], False),
    ],
)
def test_a_column_needs_a_few_short_values_that_repeat(values, is_broken_down):
    records = [
        record(f"r{number}", model=model, vars={"Area": value}, layout={"header": 1})
        for number, value in enumerate(values)
        for model in ("big", "small")
    ]
    assert bool(by_column(records)) is is_broken_down
