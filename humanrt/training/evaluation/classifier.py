"""A network as a classifier of a data set: its answers at every step, or only until it is sure."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...errors import InputError, some
from ...networks import Network
from ...networks.bnet import BNet
from ...networks.flops import flop_counter
from ...networks.preprocess import OwnPreprocessing
from ...networks.probe import full_precision
from ...progress import progress_bar
from ...scoring.entropy import log_entropy
from ...scoring.people import FloatArray, IntArray
from ...study.images import GREY
from ..batches import ahead, centre_crop, validation_batch
from ..data import Split

READOUTS = ("instantaneous", "cumulative")

_PIXELS_PER_BATCH = {"cpu": 200_000}
_PIXELS_ELSEWHERE = 4_000_000


@dataclass(frozen=True)
class Answers:
    """The class chosen and its log entropy, each of shape (n_images, n_steps), per readout."""

    chosen: dict[str, IntArray]
    log_entropy: dict[str, FloatArray]
    seconds: float


class Classifier:
    """Runs a float32 copy of a network over images.

    Attributes
    ----------
    targets : each image's class, as the network numbers them.
    flops : array of shape (n_steps,): the cost per image of everything up to each answer.
    """

    def __init__(
        self, network: Network, classes: list[str], images: Split, device: torch.device
    ) -> None:
        self._network, self._images, self._device = network, images, device
        self._module = network.working_copy(device)
        if isinstance(self._module, BNet):
            for weights in self._module.parameters():
                if weights.ndim == 4:
                    weights.data = weights.data.contiguous(memory_format=torch.channels_last)
        sample = self._load(np.zeros(1, int)).to(device)
        pixels = _PIXELS_PER_BATCH.get(device.type, _PIXELS_ELSEWHERE)
        self._batch = max(pixels // sample[0, 0].numel(), 2)
        with torch.no_grad(), flop_counter() as counter:
            seen = [(logits.shape, counter.get_total_flops()) for logits in self._steps(sample)]
        self.flops = np.array([flops for _, flops in seen], float)
        self.targets = _renumber(network, classes, seen[0][0][1])[images.targets]

    def answer(self, label: str) -> Answers:
        """Run every step for every image."""
        shape = (len(self._images), len(self.flops))
        chosen = {name: np.empty(shape, np.intp) for name in READOUTS}
        entropy, seconds = {name: np.empty(shape) for name in READOUTS}, 0.0
        for rows, batch in self._batches(label):
            began = time.perf_counter()
            logits = np.stack([self._checked(each) for each in self._steps(batch)], axis=1)
            seconds += time.perf_counter() - began
            for name, each in zip(READOUTS, (logits, logits.cumsum(axis=1)), strict=True):
                chosen[name][rows], entropy[name][rows] = each.argmax(2), log_entropy(each[None])[0]
        return Answers(chosen, entropy, seconds)

    def exit_early(self, label: str, log_threshold: float) -> tuple[IntArray, IntArray, float]:
        """Return each image's cumulative answer and step, from 0, and the seconds that they took.

        An image leaves its batch at the first step with entropy under the threshold.
        """
        module, n_steps = self._module, len(self.flops)
        assert isinstance(module, BNet)
        (chosen, steps), seconds = np.empty((2, len(self._images)), np.intp), 0.0
        for active, batch in self._batches(label):
            began = time.perf_counter()
            total, kept = np.zeros((len(batch), 1)), None
            running = module.steps(batch)
            for step in range(n_steps):
                total = total + self._checked(module.read(running.send(kept), step))
                chosen[active], steps[active] = total.argmax(axis=1), step
                unsure = np.flatnonzero(log_entropy(total[None, :, None]).ravel() >= log_threshold)
                if not len(unsure):
                    break
                kept = (
                    torch.from_numpy(unsure).to(self._device) if len(unsure) < len(active) else None
                )
                active, total = active[unsure], total[unsure]
            seconds += time.perf_counter() - began
        return chosen, steps, seconds

    def _steps(self, batch: Tensor) -> Iterator[Tensor]:
        module = self._module
        if isinstance(module, BNet):
            yield from (module.read(each, step) for step, each in enumerate(module.steps(batch)))
            return
        logits = module(batch)
        if not isinstance(logits, Tensor) or logits.ndim != 2:
            raise InputError(f"{self._network.name} must return logits, as (image, class).")
        yield logits

    def _checked(self, logits: Tensor) -> FloatArray:
        if not logits.isfinite().all():
            raise InputError(f"{self._network.name} gave NaN or infinite logits.")
        return logits.cpu().double().numpy()

    def _batches(self, label: str) -> Iterator[tuple[IntArray, Tensor]]:
        n = len(self._images)
        chunks = np.split(np.arange(n), range(self._batch, n, self._batch))
        with (
            progress_bar(label, n) as advance,
            torch.no_grad(),
            full_precision() if self._device.type == "cuda" else nullcontext(),
        ):
            for rows, batch in zip(chunks, ahead(self._load, chunks, self._device), strict=True):
                yield rows, batch.to(self._device)
                advance(len(batch))

    def _load(self, rows: IntArray) -> Tensor:
        """Crop the centre, as the network was tested by those who trained it."""
        module, preprocess = self._module, self._network.preprocess
        own = isinstance(preprocess, OwnPreprocessing)
        if isinstance(module, BNet) and own and not preprocess.views:
            return validation_batch(self._images, rows, module.architecture.input_size)[0]
        tensors = []
        for image in (self._images.load(row).convert("RGB") for row in rows):
            if isinstance(preprocess, OwnPreprocessing):
                share = min(getattr(module, "pretrained_cfg", {}).get("crop_pct", 1), 1)
                image = centre_crop(image, preprocess.size, share, preprocess.interpolation)
            else:
                image = centre_crop(image, (min(image.size),) * 2)
            tensors.append(preprocess(image, GREY))
        return torch.stack(tensors)


def _renumber(network: Network, classes: list[str], n_outputs: int) -> IntArray:
    """Join classes by name if the network knows its own, and else take them to be in order."""
    known = network.module.classes if isinstance(network.module, BNet) else None
    if known is None and n_outputs != len(classes):
        raise InputError(
            f"{network.name} has {n_outputs:,} outputs, but the data has {len(classes):,} classes."
        )
    if unknown := [name for name in classes if name not in (known or classes)]:
        raise InputError(
            f"{network.name} was not trained on {some(unknown)}. It knows {some(known or ())}."
        )
    return np.array([(known or classes).index(name) for name in classes])
