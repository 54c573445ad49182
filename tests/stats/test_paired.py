from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pytest_llmeval.stats.intervals import wilson
from pytest_llmeval.stats.paired import mean_with_interval, sign_flip_p

DIFFERENCES = st.lists(st.builds(Fraction, st.integers(-3, 3), st.sampled_from([3, 5])), min_size=2, max_size=10)


@given(DIFFERENCES)
def test_the_paired_test_is_scipys_exact_permutation_test(differences):
    whole = np.array([int(difference * 15) for difference in differences], dtype=float)
    expected = stats.permutation_test(
        (whole,), np.sum, permutation_type="samples", alternative="less", n_resamples=np.inf
    )
    assert sign_flip_p(differences) == pytest.approx(expected.pvalue)


@pytest.mark.parametrize(("lost", "gained"), [(5, 0), (30, 20), (2600, 2400), (0, 7)])
def test_with_one_sample_the_paired_test_is_the_sign_test(lost, gained):
    differences = [Fraction(-1)] * lost + [Fraction(1)] * gained + [Fraction(0)] * 9
    expected = stats.binomtest(gained, lost + gained, alternative="less").pvalue
    assert sign_flip_p(differences) == pytest.approx(expected)


def test_the_mean_change_has_a_normal_interval():
    values = [Fraction(n, 3) for n in (0, 0, -1, 2, -3, 0, -1, 0, 0, 1)]
    floats = [float(value) for value in values]
    expected = stats.norm.interval(0.95, np.mean(floats), stats.sem(floats))
    assert mean_with_interval(values)[1:] == pytest.approx(expected)


@pytest.mark.parametrize(("passes", "total"), [(0, 5), (6, 8), (200, 200)])
def test_the_interval_of_a_rate_is_wilsons(passes, total):
    assert wilson(passes, total) == pytest.approx(tuple(stats.binomtest(passes, total).proportion_ci(method="wilson")))
