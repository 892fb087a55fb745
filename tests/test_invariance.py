"""The same network and the same simulated people always give the same number."""

import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from torch import nn

import humanrt
from humanrt.readout import activations
from tests.helpers import Apply, names, network

RULES = ["threshold", "area", "distance"]


class Scaled(nn.Module):
    """Three layers, each read out in units of its own, which the next layer does not see."""

    def __init__(self, scales):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.ModuleList(nn.Conv2d(n, 2 * n, 3) for n in (3, 6, 12))
        self.taps = nn.ModuleList(Apply(lambda x, scale=scale: scale * x) for scale in scales)

    def forward(self, x):
        for layer, tap in zip(self.layers, self.taps, strict=True):
            tap(x := layer(x - x.mean(dim=(1, 2, 3), keepdim=True)).tanh())
        return x


class ScaledRecurrent(nn.Module):
    def __init__(self, scale):
        super().__init__()
        torch.manual_seed(0)
        self.scale, self.up, self.across = scale, nn.Conv2d(3, 6, 3), nn.Conv2d(6, 6, 3, padding=1)

    def steps(self, x):
        state = torch.zeros_like(drive := self.up(x - 0.5))
        for _ in range(4):
            state = (drive + 3 * self.across(state)).tanh()
            yield self.scale * state


def scores(study, scales, **options):
    models = {
        "feedforward": network(Scaled(scales), readouts=[f"taps.{n}" for n in range(3)]),
        "recurrent": network(ScaledRecurrent(scales[0])),
    }
    return humanrt.compare(models, study, **options).rules[RULES]


@pytest.fixture(scope="module", params=[(2, 0), (3, 0), (2, 70)], ids=str)
def original(request, tmp_path_factory):
    """Noisy images, some in groups, whose faint tint gives their label and sets the RTs."""
    (n_labels, n_training), rng = request.param, np.random.default_rng(0)
    folder, n = tmp_path_factory.mktemp("images"), 60 + request.param[1]
    table = pd.DataFrame({"image": names(n), "label": np.arange(n) % n_labels})
    table["role"] = ["test"] * 60 + ["training"] * n_training
    table["group"] = [f"g{index % 6}" if index < 12 else "" for index in range(n)]
    tint = rng.uniform(0, 40, n)
    for image, label, strength in zip(table["image"], table["label"], tint, strict=True):
        pixels = rng.uniform(0, 210, (8, 8, 3)) + strength * np.eye(3)[label]
        Image.fromarray(pixels.astype(np.uint8)).save(folder / image)
    trials = pd.MultiIndex.from_product([list("abcdef"), names(60)], names=["participant", "image"])
    rt = 0.7 - 0.003 * tint[:60] + 0.05 * rng.gamma(2, size=(6, 60))
    trials = trials.to_frame(index=False).assign(rt=rt.ravel(), correct=rng.random(360) > 0.1)
    r = scores(humanrt.Study(trials, humanrt.Stimuli(table, folder)), [1, 1, 1], cache=False)
    assert (r > 0.05).all(axis=None)
    return SimpleNamespace(folder=folder, table=table, trials=trials, r=r)


@settings(max_examples=4, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 2**32 - 1))
def test_units_names_order_random_state_batches_and_threads_leave_r_alone(
    original, seed, tmp_path_factory, monkeypatch
):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("renamed")

    def new_names(column, pattern):
        old = column.unique()
        return dict(zip(old, map(pattern.format, rng.permutation(len(old))), strict=True))

    images = new_names(original.table["image"], "{}.png")
    for old, new in images.items():
        shutil.copy(original.folder / old, folder / new)
    table = original.table.assign(
        image=original.table["image"].map(images),
        label=original.table["label"].map(new_names(original.table["label"], "kind {}")),
    )
    people = new_names(original.trials["participant"], "simulated {}")
    trials = original.trials.replace({"image": images, "participant": people})
    table, trials = (each.sample(frac=1, random_state=rng) for each in (table, trials))

    monkeypatch.setitem(activations._BATCH, "cpu", int(rng.integers(1, 9)))
    threads = torch.get_num_threads()
    torch.set_num_threads(int(rng.integers(1, 4)))
    try:
        study = humanrt.Study(trials, humanrt.Stimuli(table, folder))
        r = scores(study, rng.choice([0.01, 100], 3).tolist(), random_state=seed)
    finally:
        torch.set_num_threads(threads)
    pd.testing.assert_frame_equal(r, original.r, atol=0.002, rtol=0)
