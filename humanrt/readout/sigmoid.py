"""Sigmoid readouts, for all seeds and layers at once, with the gradients written out."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from .folds import Indices
from .pca import FloatArray

LEARNING_RATE = 0.001
N_ITERATIONS = 1000


def glorot(n_components: int, seeds: int, random_state: int, readout: int) -> FloatArray:
    """Return starting weights of shape (seeds, n_components). More seeds leave the first alone."""
    limit = np.sqrt(6 / (n_components + 1))
    generators = (np.random.default_rng([random_state, readout, seed]) for seed in range(seeds))
    return np.array([generator.uniform(-limit, limit, n_components) for generator in generators])


def fit_feedforward(
    scores: Sequence[FloatArray],
    targets: Indices,
    training: Indices,
    start: Sequence[FloatArray],
    device: torch.device,
) -> FloatArray:
    """Fit y = σ(w·p + b) for each layer and seed, and return every image's logits.

    Parameters
    ----------
    scores : for each layer, an array of shape (n_images, n_components)
    targets : 0 or 1, of shape (n_images,)
    start : for each layer, weights of shape (n_seeds, n_components)

    Returns
    -------
    array of shape (n_seeds, n_images, n_layers)
    """
    inputs, weights = _stack(scores, 1.0, device), _stack(start, 0.0, device)
    x = inputs[:, training]
    x_t = x.mT.contiguous()
    error = _loss_gradient(targets[training], device)
    _adam([weights], lambda: [error(weights @ x_t) @ x])
    return (weights @ inputs.mT).permute(1, 2, 0).cpu().double().numpy()


def fit_recurrent(
    scores: FloatArray, targets: Indices, training: Indices, start: FloatArray, device: torch.device
) -> FloatArray:
    """Fit y[t] = σ(α y[t - 1] + w·p[t] + b), with y[0] = 0.5, and return every image's logits.

    The loss is averaged over steps.

    Parameters
    ----------
    scores : array of shape (n_steps, n_images, n_components)
    start : weights of shape (n_seeds, n_components)

    Returns
    -------
    array of shape (n_seeds, n_images, n_steps)
    """
    inputs, weights = _stack(list(scores), 1.0, device), _stack([start], 0.0, device)[0]
    alpha = torch.zeros(len(start), 1, device=device)
    x = inputs[:, training]
    x_t = x.mT.contiguous()
    error = _loss_gradient(targets[training], device)

    def unroll(x_t: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits and the previous outputs, each (n_steps, n_seeds, n_images)."""
        logits = torch.bmm(weights.expand(len(x_t), -1, -1), x_t)
        before = torch.full_like(logits, 0.5)
        for step in range(len(logits)):
            if step:
                torch.sigmoid(logits[step - 1], out=before[step])
            logits[step].addcmul_(alpha, before[step])
        return logits, before

    def gradients() -> list[Tensor]:
        logits, before = unroll(x_t)
        delta = error(logits).div_(len(logits))
        passed_back = alpha * before * (1 - before)
        for step in range(len(logits) - 1, 0, -1):
            delta[step - 1].addcmul_(delta[step], passed_back[step])
        return [(delta @ x).sum(dim=0), (delta * before).sum(dim=(0, 2))[:, None]]

    _adam([weights, alpha], gradients)
    return unroll(inputs.mT)[0].permute(1, 2, 0).cpu().double().numpy()


def _stack(matrices: Sequence[FloatArray], last: float, device: torch.device) -> Tensor:
    """Stack with zero padding, which has no gradient, and a last column for the bias."""
    width = max(matrix.shape[1] for matrix in matrices)
    stacked = np.zeros((len(matrices), len(matrices[0]), width + 1), np.float32)
    for index, matrix in enumerate(matrices):
        stacked[index, :, : matrix.shape[1]] = matrix
    stacked[..., -1] = last
    return torch.from_numpy(stacked).to(device)


def _loss_gradient(targets: Indices, device: torch.device) -> Callable[[Tensor], Tensor]:
    """Return the gradient, by logit, of a cross-entropy in which each class weighs one half."""
    away = 1 - 2 * targets
    sign = torch.tensor(away, dtype=torch.float32, device=device)
    weight = torch.tensor(
        away / (2 * np.bincount(targets)[targets]), dtype=torch.float32, device=device
    )
    # The same as σ(z) - y, which in float32 would round to zero for one class only.
    return lambda logits: (logits * sign).sigmoid_().mul_(weight)


def _adam(parameters: list[Tensor], gradients: Callable[[], list[Tensor]]) -> None:
    optimiser = torch.optim.Adam(parameters, lr=LEARNING_RATE, fused=True)
    for _ in range(N_ITERATIONS):
        for parameter, gradient in zip(parameters, gradients(), strict=True):
            parameter.grad = gradient
        optimiser.step()
