import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from humanrt.readout.sigmoid import fit_feedforward, fit_recurrent, glorot

CPU = torch.device("cpu")
TARGETS, TRAINING = (np.arange(40) % 4 == 0).astype(int), np.arange(5, 35)


def autograd_loop(scores, start):
    """Equation 3 for one seed. With a single step and α held at 0, it is a plain readout."""
    x, y = torch.tensor(scores), torch.tensor(TARGETS[TRAINING], dtype=torch.float64)
    w = torch.tensor(start, requires_grad=True)
    b, alpha = torch.zeros((), dtype=x.dtype, requires_grad=True), torch.zeros((), dtype=x.dtype)
    alpha.requires_grad = len(x) > 1
    weight = torch.where(y == 1, 0.5 / y.mean(), 0.5 / (1 - y.mean()))

    def forward(x):
        output, logits = 0.5, []
        for step in x:
            logits.append(alpha * output + step @ w + b)
            output = logits[-1].sigmoid()
        return torch.stack(logits)

    optimiser = torch.optim.Adam([w, b, alpha], lr=0.001)
    for _ in range(1000):
        optimiser.zero_grad()
        logits = forward(x[:, TRAINING])
        binary_cross_entropy_with_logits(logits, y.expand_as(logits), weight).backward()
        optimiser.step()
    return forward(x).detach().numpy().T, alpha.item()


def test_batched_feedforward_readouts_match_a_plain_autograd_loop():
    rng = np.random.default_rng(0)
    scores = [
        scale * (rng.normal(size=(40, n)) + TARGETS[:, None]) for n, scale in [(3, 1), (25, 5)]
    ]
    start = [glorot(layer.shape[1], 2, 0, index) for index, layer in enumerate(scores)]
    fast = fit_feedforward(scores, TARGETS, TRAINING, start, CPU)
    for seed, layer in np.ndindex(2, 2):
        slow, _ = autograd_loop(scores[layer][None], start[layer][seed])
        np.testing.assert_allclose(fast[seed, :, layer], slow[:, 0], atol=1e-3)


def test_batched_recurrent_readouts_match_a_plain_autograd_loop():
    scores = np.random.default_rng(0).normal(size=(4, 40, 6)) + TARGETS[:, None]
    start = glorot(6, 2, 0, 0)
    fast = fit_recurrent(scores, TARGETS, TRAINING, start, CPU)
    for seed in range(2):
        slow, alpha = autograd_loop(scores, start[seed])
        assert abs(alpha) > 0.1
        np.testing.assert_allclose(fast[seed], slow, atol=1e-3)


def test_starting_weights_are_glorot_uniform_and_differ_by_seed_and_layer():
    weights = glorot(512, 10, 0, 0)
    assert np.abs(weights).max() == pytest.approx(np.sqrt(6 / 513), rel=0.01)
    assert weights.var() == pytest.approx(2 / 513, rel=0.05)
    assert (
        len(np.unique([weights, glorot(512, 10, 0, 1), glorot(512, 10, 1, 0)])) == 3 * weights.size
    )
    np.testing.assert_array_equal(glorot(512, 3, 0, 0), weights[:3])


def softmax_loop(scores, start, targets):
    x, y = torch.tensor(scores), torch.tensor(targets[TRAINING])
    w = torch.tensor(start, requires_grad=True)
    b = torch.zeros(len(start), dtype=x.dtype, requires_grad=True)
    alpha = torch.zeros((), dtype=x.dtype, requires_grad=len(x) > 1)

    def forward(x):
        output, logits = 1 / len(start), []
        for step in x:
            logits.append(alpha * output + step @ w.T + b)
            output = logits[-1].softmax(dim=1)
        return torch.stack(logits, dim=1)

    optimiser = torch.optim.Adam([w, b, alpha], lr=0.001)
    for _ in range(1000):
        optimiser.zero_grad()
        logits = forward(x[:, TRAINING])
        cross_entropy(
            logits.mT, y[:, None].expand(-1, len(x)), 1 / y.bincount().double()
        ).backward()
        optimiser.step()
    return forward(x).detach().numpy()


@pytest.mark.parametrize("steps", [1, 3])
def test_batched_softmax_readouts_match_a_plain_autograd_loop(steps):
    targets = np.minimum(np.arange(40) % 6, 3)
    scores = np.random.default_rng(0).normal(size=(steps, 40, 6)) + 2 * np.eye(6)[targets]
    start = glorot(6, 2, 0, 0, n_classes=4)
    if steps == 1:
        fast = fit_feedforward(scores, targets, TRAINING, [start], CPU)
    else:
        fast = fit_recurrent(scores, targets, TRAINING, start, CPU)
    np.testing.assert_allclose(fast[1], softmax_loop(scores, start[1], targets), atol=1e-3)
