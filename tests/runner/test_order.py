import math
from collections import Counter
from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from humanrt import InputError
from humanrt.runner.order import draw_order, draw_practice


def labelled(*counts):
    return {
        f"{label}{n}": label
        for label, many in zip("abc", counts, strict=False)
        for n in range(many)
    }


def longest(order):
    return max(len(list(run)) for _, run in groupby(image[0] for image in order))


@settings(max_examples=300)
@given(st.lists(st.integers(1, 12), min_size=2, max_size=3), st.integers(0, 2), st.text(max_size=5))
def test_any_images_get_whole_blocks_without_repeats_or_long_runs(counts, slack, seed):
    labels = labelled(*counts)
    limit = math.ceil(max(counts) / (sum(counts) - max(counts))) + slack
    order = draw_order(labels, 4, seed, limit)
    for block in np.reshape(order, (4, -1)):
        assert sorted(block) == sorted(labels)
    assert all(a != b for a, b in pairwise(order))
    assert longest(order) <= limit


def test_the_order_depends_on_the_participant_and_on_nothing_else():
    labels = labelled(48, 48)
    order = draw_order(labels, 6, "p01")
    assert order == draw_order(dict(reversed(labels.items())), 6, "p01")
    assert order != draw_order(labels, 6, "p02")
    assert longest(order) == 4


def test_no_place_in_a_block_favours_a_label():
    orders = [draw_order(labelled(8, 8), 1, str(seed)) for seed in range(1000)]
    share = np.mean([[image[0] == "a" for image in order] for order in orders], axis=0)
    assert share == pytest.approx(0.5, abs=0.06)


def test_a_rare_label_is_not_predictable():
    order = draw_order(labelled(80, 20), 6, "p01")
    assert len(set(np.diff([n for n, image in enumerate(order) if image[0] == "b"]))) > 6
    with pytest.raises(InputError, match="at least 4"):
        draw_order(labelled(80, 20), 1, "p01", 3)


def test_practice_is_balanced_and_repeats_only_when_it_must():
    drawn = Counter(draw_practice(labelled(20, 2), 8, "p01"))
    assert sorted(drawn.values()) == [1, 1, 1, 1, 2, 2]
    assert drawn["b0"] == drawn["b1"] == 2
