"""From a network and images to `Evidence`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray

from ..arrays import FloatArray
from ..cache import Entry
from ..errors import InputError, check_whole_number
from ..evidence import MADE_BY_READ_OUT, Evidence
from ..networks import Network
from ..networks.devices import choose_device
from ..networks.labels import Model, label_models
from ..networks.load import load_disposable
from ..networks.names import members, short_name
from ..networks.preprocess import UserPreprocessing
from ..progress import progress_bar
from ..study.stimuli import Stimuli
from .activations import Activations
from .cores import each
from .folds import plan_folds
from .own import own_evidence, uses_own_outputs
from .pca import N_COMPONENTS, pca_scores
from .pooled import fit_ridge
from .sigmoid import LEARNING_RATE, N_ITERATIONS, fit_feedforward, fit_recurrent, glorot

# Each fit's logits, for the informative readouts, and the number of components of each.
Fits = Iterator[tuple[FloatArray, list[int]]]


# Raise this with any change to the logits that the same weights and images give.
METHOD = 3

_MOST_IMAGES_SIDE_BY_SIDE = 2000  # each thread holds several image × image matrices

# What each name turned out to be, so that asking again in this process loads no weights.
_SEEN: dict[str, dict[str, Any]] = {}


class Reader:
    """Reads out models on one set of images, all with the same folds.

    Making one checks the settings, the labels and every image file.
    """

    def __init__(
        self,
        stimuli: Stimuli | None,
        *,
        seeds: int,
        random_state: int,
        device: str,
        cache: bool,
    ) -> None:
        check_whole_number("seeds", seeds, 1)
        check_whole_number("random_state", random_state, 0)
        if stimuli is None:
            raise InputError(
                "A network needs the images, but this study has no stimuli. "
                "Put them in its folder's images/, or give Study(trials, stimuli)."
            )
        self.seeds, self.random_state = int(seeds), int(random_state)
        self.device, self.cache = device, cache
        self.stimuli, self.folds = stimuli, plan_folds(stimuli, self.random_state)

    def one(self, model: Model) -> Evidence:
        """Check and read out a model as a user gave it."""
        (label, checked), *others = label_models([model]).items()
        if others:
            raise InputError(
                f"read_out takes one model, but that wildcard means {len(others) + 1}."
            )
        return self(checked, label)

    def __call__(self, model: str | Network, label: str) -> Evidence:
        """Return each test image's logits, from the cache if it has them."""
        if isinstance(model, str) and len(names := members(model)) > 1:
            labels = map(short_name, names)
            return Evidence.average({n: self(m, n) for n, m in zip(labels, names, strict=True)})
        device = choose_device(self.device)
        load = cache(lambda: load_disposable(model) if isinstance(model, str) else model)
        info = _identify(model, load) | self._describe(device)
        cached = self.cache and (isinstance(model, str) or model.cache_key)
        if cached and (evidence := Entry(info | self._ingredients()).load()):
            print(f"{label}: from the cache", file=sys.stderr)
            return evidence
        if isinstance(model, str):  # published weights may have changed since they were seen
            info |= load().describe()
        evidence = self._read(load(), label, device, info)
        if cached:
            Entry(info | self._ingredients()).save(evidence)
        return evidence

    def _read(
        self, network: Network, label: str, device: torch.device, info: dict[str, Any]
    ) -> Evidence:
        """Fit readouts, each without the test images that it reads.

        A readout that is the same for every image, such as a step before the input arrives, has
        no evidence to give. It stays out of the fit, with a logit of 0.
        """
        folds = self.folds
        folds.check_images(self.stimuli)
        if isinstance(network.preprocess, UserPreprocessing):
            network.preprocess.check(max(self.stimuli.load(folds.images[0]).size))
        if uses_own_outputs(network, folds.classes):
            return own_evidence(network, self.stimuli, folds, device, label, info)
        folds.require_splits()
        with Activations(network, self.stimuli, folds.images, device) as activations:
            activations.record(label)
            live = np.flatnonzero(activations.informative)
            pooled = self._pooled(activations)
            logits = np.zeros((self.seeds, *pooled.shape[1:]))
            components = np.zeros((len(folds.splits), len(activations.readouts)), int)
            fits = (self._recurrent if network.recurrent else self._feedforward)(
                activations, device
            )
            with progress_bar(f"{label}: readouts", len(folds.splits)) as advance:
                for index, (fitted, kept) in enumerate(fits):
                    held_out = folds.splits[index][1]
                    logits[:, held_out[:, None], live] = fitted[:, held_out]
                    components[index, live] = kept
                    advance(1)
        readouts = [
            asdict(readout) | {"components": int(kept)}
            for readout, kept in zip(activations.readouts, components.min(axis=0), strict=True)
        ]
        return Evidence(
            logits,
            folds.images[: folds.n_test],
            labels=folds.test_labels,
            classes=folds.classes,
            pooled=pooled,
            info=info | {"readouts": readouts},
        )

    def _pooled(self, activations: Activations) -> FloatArray:
        """Return the ridge readouts' outputs, and free their features before PCA needs the room."""
        folds, n_classes = self.folds, len(self.folds.classes)
        shape = (2, folds.n_test, len(activations.readouts))
        outputs = np.zeros(shape if n_classes == 2 else (*shape, n_classes))

        def fit(layer: int) -> None:
            means, maxima = activations.pooled[layer]
            for training, held_out in folds.splits:
                fitted = [
                    fit_ridge(features, folds.targets, training, n_classes)[held_out]
                    for features in ([means] if np.array_equal(means, maxima) else [means, maxima])
                ]
                outputs[:, held_out, layer] = fitted

        live = np.flatnonzero(activations.informative).tolist()
        each(fit, live, in_threads=len(folds.images) <= _MOST_IMAGES_SIDE_BY_SIDE)
        activations.pooled.clear()
        return outputs

    def _feedforward(self, activations: Activations, device: torch.device) -> Fits:
        training_sets = [training for training, _ in self.folds.splits]
        live = np.flatnonzero(activations.informative).tolist()

        def reduce(layer: int) -> list[NDArray[np.float32]]:
            matrix = activations.matrices[layer]
            by_fold = pca_scores(matrix.blocks(), matrix.shape, training_sets, device=device)
            with closing(matrix):
                return [scores.astype(np.float32) for scores in by_fold]

        side_by_side = device.type == "cpu" and len(self.folds.images) <= _MOST_IMAGES_SIDE_BY_SIDE
        by_layer = each(reduce, live, in_threads=side_by_side)
        for training, *scores in zip(training_sets, *by_layer, strict=True):
            kept = [layer.shape[1] for layer in scores]
            start = [
                glorot(n, self.seeds, self.random_state, layer, len(self.folds.classes))
                for layer, n in zip(live, kept, strict=True)
            ]
            yield fit_feedforward(scores, self.folds.targets, training, start, device), kept

    def _recurrent(self, activations: Activations, device: torch.device) -> Fits:
        (matrix,), folds = activations.matrices, self.folds
        rows = np.arange(matrix.shape[0]).reshape(-1, len(folds.images))[activations.informative]
        training_rows = [rows[:, training].ravel() for training, _ in folds.splits]
        by_fold = pca_scores(matrix.blocks(), matrix.shape, training_rows, device=device)
        for (training, _), scores in zip(folds.splits, by_fold, strict=True):
            start = glorot(scores.shape[1], self.seeds, self.random_state, 0, len(folds.classes))
            logits = fit_recurrent(scores[rows], folds.targets, training, start, device)
            yield logits, [scores.shape[1]] * len(rows)

    def _ingredients(self) -> dict[str, Any]:
        """Return what the logits depend on, beyond what their `info` records."""
        folds = self.folds
        return {
            "method": [METHOD, version("humanrt"), version("pillow")],
            "images": folds.images,
            "labels": [folds.classes, folds.targets.tolist()],
            "splits": [[rows.tolist() for rows in split] for split in folds.splits],
        }

    def _describe(self, device: torch.device) -> dict[str, Any]:
        folds = self.folds
        return {
            "made_by": MADE_BY_READ_OUT,
            "fit": {
                "seeds": self.seeds,
                "random_state": self.random_state,
                "max_components": N_COMPONENTS,
                "learning_rate": LEARNING_RATE,
                "iterations": N_ITERATIONS,
                "classes": len(folds.classes),
                "folds": len(folds.splits),
                "test_images": folds.n_test,
                "training_images": len(folds.images) - folds.n_test,
                "dropped_training_images": folds.n_dropped,
                "background": list(self.stimuli.background),
            },
            "images_sha256": folds.images_sha256,
            "device": device.type,
            "versions": {"torch": str(torch.__version__), "timm": timm.__version__},
        }


def _identify(model: str | Network, load: Callable[[], Network]) -> dict[str, Any]:
    if not isinstance(model, str) or set(model) & set("@:"):  # files can change
        return load().describe()
    if model not in _SEEN:
        _SEEN[model] = load().describe()
    return _SEEN[model]
