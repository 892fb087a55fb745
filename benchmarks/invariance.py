"""How far does r on delorme2004 move with things that should not matter?

    python -m benchmarks.invariance [--readout paper]

The networks are ResNet-18's five stages, and a recurrent one that sees the image ever more sharply.
"""

import argparse
import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import timm
import torch
from torch import nn
from torch.nn.functional import interpolate

import humanrt
from humanrt.readout import activations


class Stages(nn.Module):
    def __init__(self, scale: float) -> None:
        super().__init__()
        self.resnet = timm.create_model("resnet18", pretrained=True, features_only=True)
        self.scale, self.taps = scale, nn.ModuleList(nn.Identity() for _ in range(5))
        self.pretrained_cfg = self.resnet.pretrained_cfg | {"input_size": (3, 128, 128)}

    def forward(self, x: torch.Tensor) -> None:
        for tap, features in zip(self.taps, self.resnet(x), strict=True):
            tap(self.scale * features)


class CoarseToFine(Stages):
    def steps(self, x: torch.Tensor):
        state = 0
        for side in (32, 48, 64, 96):
            stages = self.resnet(interpolate(x, side, mode="area"))
            state = 0.5 * state + torch.cat([each.mean(dim=(2, 3)) for each in stages], dim=1)
            yield self.scale * state


def renamed(study: humanrt.Study, folder: Path) -> humanrt.Study:
    """Give the images, labels and participants new names, which sort in another order."""
    rng, table = np.random.default_rng(0), study.stimuli.table.reset_index()
    images = dict(
        zip(table["image"], map("{}.jpg".format, rng.permutation(len(table))), strict=True)
    )
    for old, new in images.items():
        shutil.copy(study.stimuli.path(old), folder / new)
    names = {"image": images, "label": {"animal": "living", "no animal": "dead"}}
    trials = study.trials.replace(names).assign(participant=study.trials["participant"].str[::-1])
    stimuli = humanrt.Stimuli(table.replace(names), folder, background=study.stimuli.background)
    return humanrt.Study(trials.sample(frac=1, random_state=0), stimuli)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--readout", default="regularised")
    readout, study = parser.parse_args().readout, humanrt.load_study("delorme2004")

    def r(data: humanrt.Study = study, scale: float = 1, **options: int) -> pd.DataFrame:
        taps = [f"taps.{index}" for index in range(5)]
        models = {
            "feedforward": humanrt.load_model(Stages(scale), readouts=taps),
            "recurrent": humanrt.load_model(CoarseToFine(scale)),
        }
        rules = humanrt.compare(models, data, readout=readout, **options).rules
        return rules[["threshold", "area", "distance"]]

    usual = r()
    changed = {"times 100": r(scale=100), "times 0.01": r(scale=0.01)}
    with tempfile.TemporaryDirectory() as folder:
        changed["names and order"] = r(renamed(study, Path(folder)))
    changed["random_state"] = r(random_state=1)
    torch.set_num_threads(1 if torch.get_num_threads() > 1 else 2)
    with patch.dict(activations._BATCH, cpu=7):
        changed["batch size and threads"] = r()
    largest = {name: (each - usual).abs().max(axis=None) for name, each in changed.items()}
    print(usual.round(3), "The largest change in r:", pd.Series(largest).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
