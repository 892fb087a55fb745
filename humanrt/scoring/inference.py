"""Tests and intervals: over participants and images, and over participants alone."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..arrays import FloatArray
from .correlation import lower_ceiling, pseudo_values
from .people import People

N_FLIPS = 10_000


class Test(NamedTuple):
    """A two-tailed p against zero, with the 95% interval."""

    low: float
    high: float
    p: float


NO_TEST = Test(np.nan, np.nan, np.nan)


def jackknife_test(estimate: float, table: FloatArray, v_s: float | None = None) -> Test:
    """Test a mean r, or a difference of two, generalising over participants and images.

    v = max(v_s + v_i - v_e, v_s, v_i), with t on min(S, I) - 1 degrees of freedom.

    Parameters
    ----------
    table : array of shape (S, I), from `pseudo_values`. For a difference, subtract two.
    v_s : the variance due to participants, if not that of the table's row means.
    """
    n_participants, n_items = table.shape
    rows, columns = table.mean(axis=1), table.mean(axis=0)
    residual = table - rows[:, None] - columns + table.mean()
    if v_s is None:
        v_s = rows.var(ddof=1) / n_participants
    v_i = columns.var(ddof=1) / n_items
    v_e = (residual**2).sum() / ((n_participants - 1) * (n_items - 1)) / table.size
    if np.isnan(estimate + v_s + v_i):
        return NO_TEST
    # The floor makes two models that differ only by rounding error come out as no different.
    error = max(np.sqrt(max(v_s + v_i - v_e, v_s, v_i)), 1e-9)
    freedom = min(table.shape) - 1
    reach = special.stdtrit(freedom, 0.975) * error
    p = 2 * special.stdtr(freedom, -abs(estimate) / error)
    return Test(estimate - reach, estimate + reach, float(p))


class CeilingTest:
    """Tests models against the lower ceiling, which itself changes with every participant."""

    def __init__(self, people: People) -> None:
        self._ceiling = lower_ceiling(people).mean()
        self._table = pseudo_values(people.others, people)
        everybody = range(len(people.rt))
        self._without = np.array([lower_ceiling(people.without(s)).mean() for s in everybody])

    def __call__(self, r: FloatArray, table: FloatArray) -> float:
        """Return p, given a model's r per participant and its `pseudo_values`."""
        n = len(r)
        gaps = self._without - (r.sum() - r) / (n - 1)
        return jackknife_test(self._ceiling - r.mean(), self._table - table, (n - 1) * gaps.var()).p


def sign_flip_test(differences: FloatArray, random_state: int) -> FloatArray:
    """The paper's paired, two-tailed permutation test. It speaks only of the very images used.

    With 13 participants or fewer, all the flips are tried, and p is exact.

    Parameters
    ----------
    differences : array of shape (n_pairs, n_participants)

    Returns
    -------
    p, of shape (n_pairs,)
    """
    n = differences.shape[1]
    if 2**n <= N_FLIPS:
        flips = np.arange(2**n)[:, None] >> np.arange(n) & 1
    else:
        flips = np.random.default_rng(random_state).integers(2, size=(N_FLIPS + 1, n))
        flips[0] = 0  # the observed signs count, so p is never 0
    signs = 1.0 - 2 * flips
    return np.array([np.mean(np.abs(signs @ d) >= abs(d.sum()) - 1e-12) for d in differences])


def false_discovery_rate(p: FloatArray) -> FloatArray:
    """Return Benjamini-Hochberg q values. A NaN stays NaN, and is not counted as a test."""
    import pingouin  # seconds to import, and only needed here

    q, tested = np.full(len(p), np.nan), ~np.isnan(p)
    if tested.any():
        q[tested] = pingouin.multicomp(p[tested], method="fdr_bh")[1]
    return q
