"""The order of trials: pseudo-random, and the same whenever it is drawn for one participant."""

import math
import random
from collections import Counter
from collections.abc import Mapping

from ..errors import InputError


def draw_order(
    labels: Mapping[str, str], blocks: int, seed: str, longest_run: int | None = None
) -> list[str]:
    """Return each image once per block, with no immediate repeat and no long run of one label.

    Parameters
    ----------
    labels : each image's label. There must be two or more labels.
    longest_run : the most images of one label in a row, across blocks too. By default 4 for
        balanced labels, and more as one label dominates: a tight limit would make the rare label
        predictable.
    """
    counts = Counter(labels.values())
    most = max(counts.values())
    needed = math.ceil(most / (len(labels) - most))
    limit = longest_run or 2 * needed + 2
    if limit < needed:
        raise InputError(
            f"With {most} of {len(labels)} images in one label, longest_run must be at least "
            f"{needed}, not {limit}."
        )
    # Only `random()` is promised to give the same numbers in every version of Python.
    draw = random.Random(seed).random
    order: list[str] = []
    label, run = "", 0
    for _ in range(blocks):
        left: dict[str, list[str]] = {name: [] for name in sorted(counts)}
        for image in sorted(labels):
            left[labels[image]].append(image)
        for position in range(len(labels)):
            options: list[str] = []
            for name, images in left.items():
                if _can_finish(left, name, run + 1 if name == label else 1, limit):
                    options += images
            if position == 0 and order and order[-1] in options:
                options.remove(order[-1])
            image = options[int(draw() * len(options))]
            run = run + 1 if labels[image] == label else 1
            label = labels[image]
            left[label].remove(image)
            order.append(image)
    return order


def _can_finish(left: Mapping[str, list[str]], chosen: str, run: int, limit: int) -> bool:
    """Whether the block can be finished within the limit, once an image of `chosen` is shown."""
    counts = {name: len(images) - (name == chosen) for name, images in left.items()}
    total = sum(counts.values())
    if counts[chosen] < 0 or run > limit:
        return False
    # The other images cut a label's into runs, the first of which may have begun.
    return all(
        number + run * (name == chosen) <= limit * (total - number + 1)
        for name, number in counts.items()
    )


def draw_practice(labels: Mapping[str, str], trials: int, seed: str) -> list[str]:
    """Return images with the labels as even as can be, repeating images only if they are few."""
    draw = random.Random(seed).random
    pools = [
        sorted((image for image in sorted(labels) if labels[image] == name), key=lambda _: draw())
        for name in sorted(set(labels.values()))
    ]
    turns = (divmod(trial, len(pools)) for trial in range(trials))
    chosen = [pools[which][turn % len(pools[which])] for turn, which in turns]
    return sorted(chosen, key=lambda _: draw())
