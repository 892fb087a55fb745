"""From a network and images to `Evidence`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import timm
import torch

from ..errors import InputError, check_whole_number
from ..evidence import MADE_BY_READ_OUT, Evidence
from ..networks import Network, load_model
from ..progress import progress_bar
from ..study import Stimuli
from .activations import Activations
from .folds import plan_folds
from .pca import N_COMPONENTS, FloatArray, pca_scores
from .sigmoid import LEARNING_RATE, N_ITERATIONS, fit_feedforward, fit_recurrent, glorot

# Each fit's logits, of shape (n_seeds, n_images, n_informative), and each readout's components.
Fits = Iterator[tuple[FloatArray, list[int]]]


class Reader:
    """Reads out models on one set of images, all with the same folds.

    Making one checks the settings, the labels and every image file.
    """

    def __init__(
        self, stimuli: Stimuli | None, *, seeds: int, random_state: int, device: str
    ) -> None:
        check_whole_number("seeds", seeds, 1)
        check_whole_number("random_state", random_state, 0)
        if stimuli is None:
            raise InputError(
                "A network needs the images, but this study has no stimuli. "
                "Give Study(trials, stimuli)."
            )
        self.seeds, self.random_state, self.device = int(seeds), int(random_state), _choose(device)
        self.stimuli, self.folds = stimuli, plan_folds(stimuli, self.random_state)

    def __call__(self, model: str | Network, label: str) -> Evidence:
        """Return each test image's logits, from readouts that were fitted without it.

        A readout that is the same for every image, such as a step before the input arrives, has
        no evidence to give. It stays out of the fit, with a logit of 0.
        """
        network, folds = load_model(model) if isinstance(model, str) else model, self.folds
        with Activations(network, self.stimuli, folds.images, self.device) as activations:
            activations.record(label)
            live = np.flatnonzero(activations.informative)
            logits = np.zeros((self.seeds, folds.n_test, len(activations.readouts)))
            components = np.zeros((len(folds.splits), len(activations.readouts)), int)
            fits = (self._recurrent if network.recurrent else self._feedforward)(activations)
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
            labels=[folds.classes[target] for target in folds.targets[: folds.n_test]],
            classes=folds.classes,
            info=network.describe() | {"readouts": readouts} | self._describe(),
        )

    def _feedforward(self, activations: Activations) -> Fits:
        training_sets = [training for training, _ in self.folds.splits]
        live = np.flatnonzero(activations.informative).tolist()
        by_layer = []
        for layer in live:
            matrix = activations.matrices[layer]
            by_fold = pca_scores(matrix.blocks(), matrix.shape, training_sets)
            by_layer.append([scores.astype(np.float32) for scores in by_fold])
            matrix.close()
        for training, *scores in zip(training_sets, *by_layer, strict=True):
            kept = [layer.shape[1] for layer in scores]
            start = [
                glorot(n, self.seeds, self.random_state, layer)
                for layer, n in zip(live, kept, strict=True)
            ]
            yield fit_feedforward(scores, self.folds.targets, training, start, self.device), kept

    def _recurrent(self, activations: Activations) -> Fits:
        (matrix,), folds = activations.matrices, self.folds
        rows = np.arange(matrix.shape[0]).reshape(-1, len(folds.images))[activations.informative]
        training_rows = [rows[:, training].ravel() for training, _ in folds.splits]
        by_fold = pca_scores(matrix.blocks(), matrix.shape, training_rows)
        for (training, _), scores in zip(folds.splits, by_fold, strict=True):
            start = glorot(scores.shape[1], self.seeds, self.random_state, 0)
            logits = fit_recurrent(scores[rows], folds.targets, training, start, self.device)
            yield logits, [scores.shape[1]] * len(rows)

    def _describe(self) -> dict[str, Any]:
        folds = self.folds
        return {
            "made_by": MADE_BY_READ_OUT,
            "fit": {
                "seeds": self.seeds,
                "random_state": self.random_state,
                "max_components": N_COMPONENTS,
                "learning_rate": LEARNING_RATE,
                "iterations": N_ITERATIONS,
                "folds": len(folds.splits),
                "test_images": folds.n_test,
                "training_images": len(folds.images) - folds.n_test,
                "dropped_training_images": folds.n_dropped,
                "background": list(self.stimuli.background),
            },
            "images_sha256": folds.images_sha256,
            "device": self.device.type,
            "versions": {"torch": str(torch.__version__), "timm": timm.__version__},
        }


def _choose(device: str | torch.device) -> torch.device:
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(
            f'The device {device!r} cannot be used here. Try "auto", "cpu" or "cuda". '
            f"torch says: {str(error).partition(chr(10))[0]}"
        ) from error
    return torch.device(device)
