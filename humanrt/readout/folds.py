"""Which images train the readout of which. The same for every model."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold

from ..arrays import IntArray
from ..errors import InputError, check_limit, some
from ..study.stimuli import Stimuli

N_FOLDS = 5
MOST_LABELS = 100


@dataclass(frozen=True)
class Folds:
    """The images to run, test images first, and the (training, held-out) rows of each fit.

    Attributes
    ----------
    targets : each image's label, as an index into `classes`.
    n_dropped : training images left out for being a copy or a version of a test image.
    shortage : why there are no `splits`, if there are none. A network's own outputs need none.
    """

    images: list[str]
    targets: IntArray
    classes: list[str]
    n_test: int
    n_dropped: int
    splits: list[tuple[IntArray, IntArray]]
    images_sha256: str
    shortage: str

    @property
    def test_labels(self) -> list[str]:
        return [self.classes[target] for target in self.targets[: self.n_test]]

    def require_splits(self) -> None:
        if self.shortage:
            raise InputError(self.shortage)

    def check_images(self, stimuli: Stimuli) -> None:
        """A worker, or a sweep that has run for hours, may find other pixels under these names."""
        if _digest(stimuli.fingerprints()[self.images]) != self.images_sha256:
            raise InputError(
                f"The images in {stimuli.folder} are not those that the comparison began with."
            )


def plan_folds(stimuli: Stimuli, random_state: int) -> Folds:
    """Check the labels and every image file, then split."""
    table = stimuli.table
    classes = sorted(set(table["label"]))
    if len(classes) < 2:
        raise InputError(
            f"Readouts need at least two labels, but the stimuli have 1: {some(classes)}. "
            "Add images of another label; they may have the role training."
        )
    check_limit(len(classes), MOST_LABELS, "labels to read out")
    pixels = stimuli.fingerprints()
    table = table.assign(family=_families(pixels, table["group"]))
    test, offered = table[table["role"] == "test"], table[table["role"] == "training"]
    training = offered[~offered["family"].isin(test["family"])]
    if test.empty:
        raise InputError("Every image has the role training, so there is nothing to read out.")
    if lost := sorted(set(classes) - {*test["label"], *training["label"]}):
        raise InputError(
            f"Every image of {some(lost)} is a copy or a version of a test image with another "
            "label, so no readout can learn it."
        )
    used = pd.concat([test, training])
    targets = pd.Index(classes).get_indexer(used["label"])
    test_rows, training_rows = np.arange(len(test)), np.arange(len(test), len(used))

    sizes, shortage = test.groupby("label")["family"].nunique(), ""
    if len(training) > len(test) and training["label"].nunique() == len(classes):
        splits = [(training_rows, test_rows)]
    elif sizes.min() < N_FOLDS:
        shortage = (
            f"Cross-fitting needs {N_FOLDS} different test images of each label (copies and "
            f"groups count as one), but {sizes.idxmin()} has {sizes.min()}. Add images, or "
            "give more training images than test images."
        )
        splits = []
    else:
        # Shuffled here, so that the folds do not hang on scikit-learn's own way of shuffling.
        shuffled = np.random.default_rng(random_state).permutation(len(test))
        families = shuffled[pd.factorize(test["family"])[0]]
        folding = StratifiedGroupKFold(N_FOLDS)
        splits = [
            (np.concatenate([fit, training_rows]), held_out)
            for fit, held_out in folding.split(test_rows, targets[test_rows], families)
            if len(held_out)
        ]
    digest, n_dropped = _digest(pixels[used.index]), len(offered) - len(training)
    return Folds(list(used.index), targets, classes, len(test), n_dropped, splits, digest, shortage)


def _digest(fingerprints: pd.Series) -> str:
    return hashlib.sha256("".join(fingerprints).encode()).hexdigest()


def _families(pixels: pd.Series, groups: pd.Series) -> IntArray:
    """Number the sets of images that are tied by equal pixels or by a group, directly or not."""
    n = len(pixels)
    by_pixels = pd.factorize(pixels)[0]
    by_group = pd.factorize(groups)[0] + n
    grouped = (groups != "").to_numpy()
    links = coo_array(
        (np.ones(grouped.sum()), (by_pixels[grouped], by_group[grouped])), (2 * n, 2 * n)
    )
    return connected_components(links, directed=False)[1][by_pixels]
