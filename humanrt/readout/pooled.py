"""Ridge readouts of spatially pooled features: steadier evidence, for the rule `learned`."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..arrays import Float32Array, FloatArray, IntArray
from .pca import pca_scores

MOST_CHANNELS = 4096

_PENALTIES = np.logspace(-3, 2, 11)  # times the number of features


def pool(maps: Tensor) -> Tensor:
    """Return each channel's mean and maximum over positions.

    Parameters
    ----------
    maps : tensor of shape (n_images, some positions, n_channels, other positions)

    Returns
    -------
    tensor of shape (2, n_images, n_channels). Past `MOST_CHANNELS`, neighbours are averaged.
    """
    pooled = torch.stack([maps.mean(dim=(1, 3)), maps.amax(dim=(1, 3))])
    too_many = pooled.shape[-1] > MOST_CHANNELS
    return functional.adaptive_avg_pool1d(pooled, MOST_CHANNELS) if too_many else pooled


def fit_ridge(
    features: Float32Array, targets: IntArray, training: IntArray, n_classes: int
) -> FloatArray:
    """Regress the classes on standardised features, and return every image's outputs.

    The penalty is the one with the least leave-one-out error on the training images. Every class
    weighs the same.

    Returns
    -------
    array of shape (n_images, n_classes), or (n_images,) for two classes: the second less the first.
    """
    fitted = features[training]
    spread = fitted.std(axis=0, dtype=np.float64)
    varies = spread > 1e-5 * np.abs(fitted).max(axis=0)
    if not varies.any():
        return np.zeros(len(features) if n_classes == 2 else (len(features), n_classes))
    x = ((features[:, varies] - fitted[:, varies].mean(axis=0)) / spread[varies]).astype(np.float32)
    (scores,) = pca_scores([x], (len(x), x.shape[1]), [training], min(x.shape))

    member = targets[training, None] == np.arange(n_classes)
    share = member / np.maximum(member.sum(axis=0), 1)
    y = len(training) * (share - share.mean(axis=0)) / n_classes
    components = scores[training]
    squares, products = components**2, components.T @ y
    shrinkages = 1 / (squares.sum(axis=0) + x.shape[1] * _PENALTIES[:, None])

    def leave_one_out_error(shrinkage: FloatArray) -> float:
        residuals = y - components @ (shrinkage[:, None] * products)
        leverage = squares @ shrinkage + 1 / len(training)
        return ((residuals / (1 - leverage)[:, None]) ** 2).sum()

    outputs = scores @ (min(shrinkages, key=leave_one_out_error)[:, None] * products)
    outputs -= share.mean(axis=1) @ outputs[training]
    return outputs[:, 1] - outputs[:, 0] if n_classes == 2 else outputs
