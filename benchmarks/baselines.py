"""What researchers run today. Leave these as they are: every ratio is measured against them."""

from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch
from PIL import Image
from scipy.special import entr, expit
from sklearn.decomposition import PCA
from torch import nn

import humanrt

BATCH = 32
N_THRESHOLDS = 200


def create(name: str) -> nn.Module:
    if name.endswith(".random"):
        return humanrt.load_model(name).module  # for BL, ordinary nn.Conv2d layers
    return timm.create_model(name, pretrained=True).eval()


def decode(model: nn.Module, files: list[Path]) -> torch.Tensor:
    config = model.pretrained_cfg
    transform = timm.data.create_transform(
        config["input_size"], mean=config["mean"], std=config["std"], crop_pct=1.0
    )
    return torch.stack([transform(Image.open(file).convert("RGB")) for file in files])


def plain_forward(model: nn.Module, images: torch.Tensor) -> None:
    with torch.inference_mode():
        for batch in images.split(BATCH):
            model(batch)


def extract(model: nn.Module, images: torch.Tensor, layers: list[str]) -> list[np.ndarray]:
    """The plain forward pass, with hooks."""
    features: dict[str, np.ndarray] = {}
    filled = dict.fromkeys(layers, 0)

    def keep(name: str, output: torch.Tensor) -> None:
        rows = output.flatten(1).numpy()
        if name not in features:
            features[name] = np.empty((len(images), rows.shape[1]), np.float32)
        features[name][filled[name] : filled[name] + len(rows)] = rows
        filled[name] += len(rows)

    for name in layers:
        model.get_submodule(name).register_forward_hook(lambda _, __, out, n=name: keep(n, out))
    plain_forward(model, images)
    return [features[name] for name in layers]


def fit_seed(features: list[np.ndarray], targets: np.ndarray, seed: int) -> np.ndarray:
    """Return the test images' logits, image × layer. The training images come first."""
    torch.manual_seed(seed)
    y = torch.tensor(targets, dtype=torch.float32)
    weights = torch.tensor(len(y) / (2 * np.bincount(targets))[targets], dtype=torch.float32)
    logits = []
    for layer in features:
        pca = PCA(512, random_state=seed)
        x = torch.from_numpy(pca.fit_transform(layer[: len(y)]))
        readout = nn.Linear(512, 1)
        optimiser = torch.optim.Adam(readout.parameters(), lr=0.001)
        for _ in range(1000):
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(readout(x)[:, 0], y, weights).backward()
            optimiser.step()
        with torch.no_grad():
            logits.append(readout(torch.from_numpy(pca.transform(layer[len(y) :])))[:, 0].numpy())
    return np.stack(logits, axis=1)


def leave_one_out(logits: np.ndarray, rt: pd.DataFrame) -> float:
    """Return mean r, from logits of seed × image × layer and RTs of participant × image."""
    entropy = entr(expit(logits)) + entr(expit(-logits))
    candidates = []
    for threshold in np.quantile(entropy, np.linspace(0, 1, N_THRESHOLDS)):
        below = entropy < threshold
        below[..., -1] = True
        candidates.append(below.argmax(axis=2).mean(axis=0))
    options = np.array([each for each in candidates if np.ptp(each) > 0])
    scores = []
    for participant, own in rt.iterrows():
        others = rt.drop(participant).mean().to_numpy()
        predicted = []
        for image in range(rt.shape[1]):
            kept = np.arange(rt.shape[1]) != image
            with np.errstate(invalid="ignore"):
                fits = [np.corrcoef(option[kept], others[kept])[0, 1] for option in options]
            predicted.append(options[np.nanargmax(fits), image])
        scores.append(own.corr(pd.Series(predicted, own.index)))
    return float(np.mean(scores))
