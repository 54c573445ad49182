"""Check the confirming gate's arithmetic by enumerating all outcomes."""

import itertools
import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_llmeval.stats.intervals import chance_that_all_pass
from pytest_llmeval.stats.sequential import failures_needed
from pytest_llmeval.stats.total_drop import Failures, chance_of_drop


def chance_of_confirming(needed, chance):
    """Return the chance of confirming a case that is sampled until it is confirmed or no longer can be."""
    confirmed, undecided = 0.0, {(0, 0): 1.0}
    while undecided:
        earlier, undecided = undecided, Counter()
        for (passes, failures), weight in earlier.items():
            if passes < len(needed) and failures >= needed[passes]:
                confirmed += weight
            elif passes < len(needed):
                undecided[passes + 1, failures] += weight * chance
                undecided[passes, failures + 1] += weight * (1 - chance)
    return confirmed


FIXED_SIZE = {(passes, 8): math.comb(8, passes) for passes in range(9)}
DEEP = {(k, 5): math.comb(5, k) for k in range(5)} | {(k, k + 1): 1 for k in range(5, 15)} | {(15, 15): 1}


@pytest.mark.parametrize("orders", [FIXED_SIZE, DEEP], ids=["8 samples", "deep"])
@pytest.mark.parametrize("limit", [1e-2, 1e-5])
def test_false_alarm_rate_is_within_the_limit_at_any_pass_rate(orders, limit):
    def false_alarms(p):
        weights = {(k, n): count * p**k * (1 - p) ** (n - k) for (k, n), count in orders.items()}
        assert sum(weights.values()) == pytest.approx(1)
        return sum(weight * chance_of_confirming(failures_needed(*old, limit), p) for old, weight in weights.items())

    assert limit / 10 < max(false_alarms(step / 20) for step in range(1, 20)) <= limit


def test_many_baseline_samples_prove_a_partial_regression_but_one_sample_does_not():
    assert chance_of_confirming(failures_needed(15, 15, 1e-5), 0.3) > 0.95
    assert failures_needed(1, 1, 0.001) == ()


@given(st.lists(st.lists(st.integers(0, 3), min_size=4, max_size=4), min_size=1, max_size=3), st.integers(1, 2))
def test_the_drop_test_is_valid_over_all_permutations_of_the_samples(cases, taken):
    def deals(samples):
        for now in itertools.combinations(range(4), taken):
            before = tuple(failed for index, failed in enumerate(samples) if index not in now)
            yield Failures(before, tuple(samples[index] for index in now))

    chances = [chance_of_drop(deal) for deal in itertools.product(*map(deals, cases))]
    for chance in set(chances):
        assert sum(other <= chance + 1e-9 for other in chances) / len(chances) == pytest.approx(chance)


def test_the_drop_test_flags_new_failures_but_not_fixes():
    assert chance_of_drop([Failures((0,) * 5, (1,))] * 3) == pytest.approx(1 / 6**3)
    assert chance_of_drop([Failures((1,) * 5, (0,))] * 3) == pytest.approx(1)


def test_pass_to_the_k_is_the_share_of_draws_with_no_failure():
    assert [chance_that_all_pass([(4, 4), (2, 4)], k) for k in (1, 2, 3)] == pytest.approx([3 / 4, 7 / 12, 1 / 2])
