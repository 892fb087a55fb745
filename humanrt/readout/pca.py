"""Exact PCA, on whichever side of the data is smaller."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .folds import Indices
from .scratch import Float32Array

N_COMPONENTS = 512
LARGEST_SIDE = 20_000  # the eigendecomposition then needs about 10 GB

FloatArray = NDArray[np.float64]

_EPSILON = float(np.finfo(np.float32).eps)


def check_size(n_rows: int, n_features: int) -> None:
    if min(n_rows, n_features) > LARGEST_SIDE:
        raise InputError(
            f"PCA of {n_rows:,} rows (images, times steps if recurrent) by {n_features:,} features "
            f"is past the limit: one of the two must be at most {LARGEST_SIDE:,}. "
            "Use fewer images, or pool the features."
        )


def pca_scores(
    blocks: Iterable[Float32Array],
    shape: tuple[int, int],
    training_sets: Sequence[Indices],
    n_components: int = N_COMPONENTS,
) -> Iterator[FloatArray]:
    """Yield every row's scores on the components of each training set, centred and unscaled.

    Null components are dropped. Each sign makes the training scores skew positive, which does
    not depend on the order of the rows or of the features.

    Parameters
    ----------
    blocks : the (n_rows, n_features) matrix, as blocks of columns, which are overwritten.

    Yields
    ------
    array of shape (n_rows, n_components or fewer)
    """
    n_rows, n_features = shape
    if n_features > n_rows:
        project = partial(_from_gram, _gram(blocks, n_rows, training_sets[0]))
    else:
        project = partial(_from_features, np.hstack([block.copy() for block in blocks]))
    for training in training_sets:
        scores = project(training, n_components)
        yield scores * np.where((scores[training] ** 3).sum(axis=0) < 0, -1, 1)


def _gram(blocks: Iterable[Float32Array], n_rows: int, around: Indices) -> FloatArray:
    gram = np.zeros((n_rows, n_rows))
    weights = np.zeros(n_rows, np.float32)
    weights[around] = 1 / len(around)
    for block in blocks:
        # Any offset cancels later. This one keeps float32's digits for the differences.
        block -= weights @ block
        gram += block @ block.T
    return gram


def _from_gram(gram: FloatArray, training: Indices, n_components: int) -> FloatArray:
    """With K = U Λ Uᵀ the centred training Gram matrix, a row's scores are k U / sqrt(Λ)."""
    centred = gram[:, training]
    centred -= centred[training].mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    # The products were summed in float32, so smaller eigenvalues are rounding error.
    null = _EPSILON * np.trace(centred[training])
    variances, vectors = _leading(centred[training], n_components, null)
    return centred @ (vectors / np.sqrt(variances))


def _from_features(data: Float32Array, training: Indices, n_components: int) -> FloatArray:
    centred = data - data[training].mean(axis=0, dtype=np.float64)
    fitted = centred[training]
    # Here only the activations themselves were rounded.
    null = (4 * _EPSILON * float(np.linalg.norm(data[training]))) ** 2
    return centred @ _leading(fitted.T @ fitted, n_components, null)[1]


def _leading(matrix: FloatArray, n_components: int, null: float) -> tuple[FloatArray, FloatArray]:
    values, vectors = np.linalg.eigh(matrix)
    keep = np.flatnonzero(values > null)[::-1][:n_components]
    return values[keep], vectors[:, keep]
