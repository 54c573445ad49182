"""The estimate, with no model, of how likely a reply's meaning changed."""

import pytest

from pytest_llmeval.core.meaning import estimate_change

OLD = "You can return it to our Leeds shop within 30 days, for a fee of $1,200.50. Bring 2 receipts."
REWORDED = "Sure!\n1. Bring **two** receipts to the Leeds shop.\n2. Returns cost $1200.5 and are open for 30 days."


@pytest.mark.parametrize(
    ("before", "after", "sign"),
    [
        ("30 days", "60 days", 'numbers changed from "30" to "60"'),
        ("2 receipts", "three receipts", 'numbers changed from "2" to "3"'),
        (" within 30 days", "", 'numbers dropped: "30"'),
        ("Leeds", "York", 'names changed from "Leeds" to "York"'),
        ("can", "can't", "a negation was added"),
    ],
)
def test_a_changed_fact_ranks_above_a_full_rewording(before, after, sign):
    change, rewording = estimate_change(OLD, OLD.replace(before, after)), estimate_change(OLD, REWORDED)
    assert (change.signs, rewording.signs) == ([sign], [])
    assert change.score > rewording.score > estimate_change(OLD, OLD).score == 0
