"""Small made-up studies and networks. Every participant here is simulated."""

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import nn

import humanrt


def names(n):
    return [f"{index:03}.png" for index in range(n)]


def random_rts(rng, participants, images, missing=0.0):
    rt = rng.uniform(0.5, 0.8, (participants, 1)) + 0.04 * rng.normal(size=images)
    rt = rt + 0.05 * rng.normal(size=rt.shape)
    gone = rng.random(rt.shape) < missing
    gone[:, :5] = False
    return np.where(gone, np.nan, rt)


def random_logits(rng, images, seeds=3, steps=5):
    drift = rng.normal(size=(images, 1)) * np.arange(1, steps + 1)
    return drift + rng.normal(size=(seeds, images, steps))


def trials_from(rt, images=None):
    index = pd.MultiIndex.from_product(
        [[f"p{s}" for s in range(len(rt))], images or names(rt.shape[1])],
        names=["participant", "image"],
    )
    return index.to_frame(index=False).assign(rt=rt.ravel(), correct=~np.isnan(rt).ravel())


def two_labels(n):
    return ["cat", "van"] * (n // 2)


def scored_study(seed=0, participants=6, images=24, missing=0.0):
    """Return a study with labels but no image files, and Evidence for two unrelated models."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"image": names(images), "label": two_labels(images)})
    study = humanrt.Study(trials_from(random_rts(rng, participants, images, missing)), table)
    models = {
        name: humanrt.Evidence(random_logits(rng, images), table["image"], labels=table["label"])
        for name in ("a", "b")
    }
    return study, models


def write_study(folder, images=20, participants=4):
    """Write a study folder in which cats are reddish and vans are bluish."""
    rng = np.random.default_rng(0)
    (folder / "images").mkdir(parents=True)
    (folder / "trials").mkdir()
    table = pd.DataFrame({"image": names(images), "label": two_labels(images)})
    for image, label in table.to_numpy():
        pixels = rng.integers(0, 150, (16, 16, 3), dtype=np.uint8)
        pixels[..., 0 if label == "cat" else 2] += 100
        Image.fromarray(pixels).save(folder / "images" / image)
    table.to_csv(folder / "stimuli.csv", index=False)
    trials = trials_from(random_rts(rng, participants, images).round(4))
    for participant, rows in trials.groupby("participant"):
        rows.to_csv(folder / "trials" / f"{participant}.csv", index=False)
    return folder


def to_tensor(image):
    return torch.from_numpy(np.asarray(image, np.float32) / 255).permute(2, 0, 1)


def small_cnn():
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(3, 4, 3),
        nn.BatchNorm2d(4),
        nn.ReLU(inplace=True),
        nn.Dropout(),
        nn.Conv2d(4, 6, 3),
        nn.ReLU(inplace=True),
    )


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class SmallRecurrent(nn.Module):
    """Its input arrives after `delay` steps."""

    def __init__(self, delay=0):
        super().__init__()
        torch.manual_seed(0)
        self.delay, self.up, self.across = delay, nn.Linear(3, 6), nn.Linear(6, 6)

    def steps(self, x):
        state = x.new_zeros(len(x), 6)
        for step in range(self.delay + 3):
            if step >= self.delay:
                state += 20 * self.up(x.mean(dim=(2, 3)) - 0.4) + self.across(state.tanh())
            yield state


def network(module, **options):
    return humanrt.load_model(module, transform=to_tensor, **options)
