import numpy as np
import pytest
import torch
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler
from torch import nn

import humanrt
from humanrt.networks.probe import Probe
from humanrt.readout.folds import plan_folds
from humanrt.readout.pooled import MOST_CHANNELS, fit_ridge, pool
from tests.helpers import Apply, names, network, small_cnn, to_tensor


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("n_features", [5, 200])
def test_ridge_readouts_match_scikit_learn(n_features, n_classes):
    rng = np.random.default_rng(0)
    targets, training = np.minimum(np.arange(60) % 5, n_classes - 1), np.arange(10, 55)
    x = rng.normal(size=(60, n_features)) + rng.normal(size=(n_classes, n_features))[targets] / 2
    member = np.eye(n_classes)[targets[training]]
    scaled = StandardScaler().fit(x[training]).transform(x)
    ridge = RidgeCV(n_features * np.logspace(-3, 2, 11))
    outputs = ridge.fit(scaled[training], member / member.mean(axis=0) / n_classes).predict(scaled)
    outputs -= np.mean([outputs[training][each == 1].mean(axis=0) for each in member.T], axis=0)
    with_dead_unit = np.column_stack([x, np.full(60, 3)]).astype(np.float32)
    np.testing.assert_allclose(
        fit_ridge(with_dead_unit, targets, training, n_classes),
        outputs[:, 1] - outputs[:, 0] if n_classes == 2 else outputs,
        atol=1e-4,
    )


@pytest.mark.parametrize(
    "how",
    [
        lambda x: x + 0,
        lambda x: x.contiguous(memory_format=torch.channels_last),
        lambda x: x.permute(0, 2, 3, 1).contiguous(),
        lambda x: x.flatten(2).transpose(1, 2),
        lambda x: x.flatten(2).permute(2, 0, 1).contiguous(),
        lambda x: x.permute(0, 2, 3, 1).reshape(-1, 16, 3),
    ],
    ids=["maps", "channels last in memory", "channels last", "tokens", "tokens first", "windows"],
)
def test_pooling_finds_the_channels_in_any_layout(how):
    images = torch.rand(4, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    loaded, found = network(nn.Sequential(Apply(how)), readouts=["0"]), []
    probe = Probe(loaded, torch.device("cpu"), lambda rows: images[rows])
    probe.run(images, lambda index, tensor: found.append(pool(probe.as_maps(index, tensor))))
    torch.testing.assert_close(found[0], torch.stack([images.mean((2, 3)), images.amax((2, 3))]))


def test_a_very_wide_flat_layer_is_narrowed():
    assert pool(torch.ones(2, 1, 3 * MOST_CHANNELS, 1)).shape == (2, 2, MOST_CHANNELS)


def test_evidence_holds_each_images_held_out_ridge_outputs(folder):
    module, stimuli = small_cnn().eval(), humanrt.load_stimuli(folder)
    evidence = humanrt.read_out(network(module), stimuli, seeds=1)
    maps = module(torch.stack([to_tensor(stimuli.load(name)) for name in names(20)])).detach()
    for kind, features in enumerate([maps.mean((2, 3)), maps.amax((2, 3))]):
        for training, held_out in plan_folds(stimuli, 0).splits:
            expected = fit_ridge(features.numpy(), np.arange(20) % 2, training, 2)[held_out]
            np.testing.assert_allclose(evidence.pooled[kind, held_out, 1], expected, atol=1e-3)
