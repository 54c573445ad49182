"""The confirming gate's arithmetic, against plain enumeration."""

import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_llmeval.stats.confirming import Failures, chance_of_drop, failures_needed
from pytest_llmeval.stats.intervals import chance_that_all_pass


@pytest.mark.parametrize(("passes", "samples"), [(5, 5), (4, 5), (3, 3), (8, 8), (7, 8)])
@pytest.mark.parametrize("level", [1e-3, 2.5e-5])
def test_the_failures_needed_are_the_fewest_that_hold_for_every_chance(passes, samples, level):
    def worst(in_a_row):
        chances = (step / 2000 for step in range(2001))
        return max(math.comb(samples, passes) * p**passes * (1 - p) ** (samples - passes + in_a_row) for p in chances)

    needed = failures_needed(passes, samples, level)
    assert worst(needed) <= level < worst(needed - 1)


def test_one_sample_can_confirm_nothing():
    assert failures_needed(1, 1, 0.001) is None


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
