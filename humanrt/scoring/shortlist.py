"""Ruling out thresholds that no fold could choose, so that the paper's rule scales with images.

The number of distinct thresholds grows with the images, and so does the number of folds. But one
item moves a fit only a little, so a threshold far below the best on all images is best in no fold.
"""

import numpy as np

from ..arrays import FloatArray
from .crossing import steps_saved
from .people import People

_N_BLOCKS = 64
_MARGIN = 1e-6


def shortlist(points: FloatArray, people: People) -> FloatArray:
    """Return the distinct thresholds, less those that provably fit worse in every fold.

    Let u be the model's RTs and y the target, each centred and of length 1 over all images, and
    r = u·y. Leaving out an item J, with n images remaining, the fit is proportional to

        g = (r - Σ_J u k) / sqrt(1 - q),   k = y + Σ_J y / n,   q = Σ_J u² + (Σ_J u)² / n.

    Running sums give r at every threshold. RTs only fall as the threshold rises, so a block of
    thresholds bounds each u, and with it the r that could match g at the overall best threshold,
    or at the edge of any block.
    """
    thresholds = np.unique(points)
    if len(thresholds) <= _N_BLOCKS:
        return thresholds
    applies_from = np.searchsorted(thresholds, points, "right")
    # Near either end few images differ, and the bounds are loose, so the blocks are short there.
    spacing = np.sin(np.linspace(0, np.pi / 2, _N_BLOCKS, endpoint=False)) ** 2
    starts = np.unique((len(thresholds) * spacing).astype(int))
    sizes = np.diff(starts, append=len(thresholds))
    edges = [*starts, len(thresholds) - 1]
    x_at_edges = -steps_saved(points, thresholds[edges])

    def running_sum(change: FloatArray) -> FloatArray:
        weights = np.broadcast_to(change, points.shape).ravel()
        return np.bincount(applies_from.ravel(), weights, len(thresholds) + 1)[:-1].cumsum()

    keep, known = np.zeros(len(thresholds), bool), np.empty(0)
    # Wherever a variance is 0, the NaN that follows fails the last comparison, and nothing is cut.
    with np.errstate(divide="ignore", invalid="ignore"):
        for target in people.others:
            if not np.array_equal(known, ~np.isnan(target)):
                known = 1.0 * ~np.isnan(target)
                n, total = people.sum_without_item(known), known.sum()
                sx = running_sum(-known[:, None])
                sxx = running_sum(known[:, None] * (2 * np.arange(points.shape[1]) + 1))
                mean, scale = sx / total, np.sqrt(total / (total * sxx - sx * sx))
                ends = [
                    x_at_edges[1:] - mean[edges[:-1], None],
                    x_at_edges[:-1] - mean[edges[1:], None],
                ]
                scales = [
                    extreme.reduceat(scale, starts)[:, None] for extreme in (np.minimum, np.maximum)
                ]
                corners = np.array([known * end * each for end in ends for each in scales])
                u_low, u_high = corners.min(axis=0), corners.max(axis=0)
                u_edges = known * (x_at_edges - mean[edges, None]) * scale[edges, None]
                left_at_edges = _left(u_edges, n, people)
                least_left = _left(np.maximum(-u_low, u_high), n, people)

            y = known * np.nan_to_num(target - np.nansum(target) / total)
            y /= np.linalg.norm(y)
            k = y + people.sum_within_item(y) / n
            r = running_sum(-y[:, None]) * scale
            best = np.where(np.isfinite(r), r, -np.inf).argmax()
            u = known * (-(applies_from <= best).sum(axis=1) - mean[best]) * scale[best]
            at_best = (r[best] - people.sum_within_item(u * k)) / _left(u, n, people)
            # The best threshold may owe its fit to one item, and be useless in that item's fold.
            at_edges = (r[edges, None] - people.sum_within_item(u_edges * k)) / left_at_edges
            to_match = np.fmax(
                at_best, np.fmax.reduce(np.where(np.isinf(at_edges), np.nan, at_edges))
            )
            needed = np.minimum(to_match, to_match * least_left)
            needed += people.sum_within_item(np.minimum(u_low * k, u_high * k))
            keep |= ~(r < np.repeat(needed.min(axis=1), sizes) - _MARGIN)
    return thresholds[keep]


def _left(u: FloatArray, n: FloatArray, people: People) -> FloatArray:
    """Return sqrt(1 - q), or NaN where next to none of the model's variance is left."""
    left = 1 - people.sum_within_item(u * u) - people.sum_within_item(u) ** 2 / n
    return np.sqrt(np.where(left > _MARGIN, left, np.nan))
