"""The training loop."""

import math
import time
from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import InputError
from ..progress import progress_bar
from .batches import ahead, training_batch, validation_batch
from .checkpoint import Checkpoint, Progress
from .data import DataSet
from .recipe import Recipe
from .team import Team

CHECKPOINT_SECONDS = 60.0

_QUICK_SAVE_SECONDS = 3.0  # slower checkpoints are rarer in proportion
_NORM_MOMENTUM = 0.01


def make_optimiser(module: nn.Module, recipe: Recipe) -> torch.optim.Adam:
    return torch.optim.Adam(
        module.parameters(), recipe.learning_rate, eps=recipe.epsilon, fused=True
    )


def wants_bfloat16(recipe: Recipe, device: torch.device) -> bool:
    """By default, only on hardware that has instructions for it. Elsewhere it is slower."""
    if recipe.precision != "auto":
        return recipe.precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class Loop:
    """Trains a module whose output is logits of shape (n_images, n_steps, n_classes)."""

    def __init__(
        self,
        module: nn.Module,
        optimiser: torch.optim.Adam,
        checkpoint: Checkpoint,
        data: DataSet,
        recipe: Recipe,
        team: Team,
    ) -> None:
        assert recipe.batch
        assert recipe.size
        self._module, self._optimiser, self._checkpoint = module, optimiser, checkpoint
        self._data, self._recipe, self._team, self._side = data, recipe, team, recipe.size
        self._batch = min(recipe.batch, len(data.splits["training"]))
        if self._batch < 2 * team.size:
            raise InputError(f"A batch of {self._batch} gives {team.size} processes under 2 each.")
        self.progress = checkpoint.load()
        self._shared = team.share(module)
        self._norms = [
            m for m in module.modules() if isinstance(m, nn.BatchNorm2d | nn.SyncBatchNorm)
        ]
        self._kernels = [weights for weights in module.parameters() if weights.ndim > 1]
        self._bfloat16 = wants_bfloat16(recipe, team.device)
        self._save_at = time.monotonic() + CHECKPOINT_SECONDS

    def epochs(self) -> Iterator[Progress]:
        """Train the epochs that are left, and yield after each one's checkpoint."""
        progress, recipe = self.progress, self._recipe
        while progress.epoch < recipe.epochs:
            rate = recipe.learning_rate * recipe.decay**progress.epoch
            self._optimiser.param_groups[0]["lr"] = rate
            self._train()
            loss, right, images = progress.totals
            row = {"epoch": progress.epoch + 1, "learning_rate": rate}
            row |= {"loss": loss / images, "accuracy": right / images} | self._validate()
            progress.curves.append(row)
            progress.epoch, progress.batch, progress.totals = progress.epoch + 1, 0, [0.0] * 3
            self._save()
            yield progress

    def _train(self) -> None:
        progress, recipe, team = self.progress, self._recipe, self._team
        split, size = self._data.splits["training"], self._batch
        order = np.random.default_rng([recipe.random_state, 0, progress.epoch]).permutation(
            len(split)
        )
        # The remainder is left out, and is other images each time.
        n_batches, first_step = len(split) // size, progress.step - progress.batch

        def load(batch: int) -> tuple[Tensor, Tensor]:
            rows = order[batch * size : (batch + 1) * size]
            return training_batch(split, rows, recipe, self._side, first_step + batch, team.mine)

        self._shared.train()
        bar = progress_bar(f"Epoch {progress.epoch + 1} of {recipe.epochs}", n_batches)
        with bar if team.leads else nullcontext(lambda _: None) as advance:
            advance(progress.batch)
            for images, targets in self._loaded(
                ahead(load, range(progress.batch, n_batches), team.device)
            ):
                self._step(images, targets)
                advance(1)
                if time.monotonic() >= self._save_at:
                    self._save()

    def _step(self, images: Tensor, targets: Tensor) -> None:
        progress, team = self.progress, self._team
        for norm in self._norms:  # or a short run would end with statistics of untrained weights
            norm.momentum = max(_NORM_MOMENTUM, 5 / (progress.step + 5))
        sums = self._measure(self._shared, images, targets)
        self._optimiser.zero_grad()
        (sums[0] * team.size / self._batch).backward()
        totals = team.total(sums)
        if not math.isfinite(totals[0]):
            raise self._checkpoint.diverged("The loss", progress)
        with torch.no_grad():
            for weights in self._kernels:  # the gradient of l2 × Σw², as Keras defines it
                assert weights.grad is not None
                weights.grad.add_(weights, alpha=2 * self._recipe.l2)
        self._optimiser.step()
        progress.totals = [a + b for a, b in zip(progress.totals, totals, strict=True)]
        progress.batch, progress.step = progress.batch + 1, progress.step + 1

    def _validate(self) -> dict[str, float]:
        split, team = self._data.splits["validation"], self._team
        rows = np.arange(len(split))[team.mine]
        chunks = [rows[start : start + self._batch] for start in range(0, len(rows), self._batch)]
        team.adopt_leaders(list(self._module.buffers()))
        self._module.eval()
        sums = torch.zeros(3, device=team.device)
        with torch.no_grad():
            batches = ahead(
                lambda chunk: validation_batch(split, chunk, self._side), chunks, team.device
            )
            for images, targets in self._loaded(batches):
                sums += self._measure(self._module, images, targets)
        loss, right, n = team.total(sums)
        if not math.isfinite(loss):
            raise self._checkpoint.diverged("The validation loss", self.progress)
        return {"validation_loss": loss / n, "validation_accuracy": right / n}

    def _measure(self, module: nn.Module, images: Tensor, targets: Tensor) -> Tensor:
        """Return the summed loss, averaged over readouts, the right answers, and the images."""
        device = self._team.device
        with torch.autocast(device.type, torch.bfloat16) if self._bfloat16 else nullcontext():
            logits = module(images.to(device)).float()
        targets = targets.to(device)
        each = targets.repeat_interleave(logits.shape[1])
        loss = functional.cross_entropy(logits.flatten(0, 1), each) * len(targets)
        right = (logits.sum(dim=1).argmax(dim=1) == targets).sum()
        return torch.stack([loss, right, loss.new_tensor(len(targets))])

    def _loaded(self, batches: Iterator[tuple[Tensor, Tensor]]) -> Iterator[tuple[Tensor, Tensor]]:
        """An image fails between steps, so all that was learned until then can be kept."""
        try:
            yield from batches
        except InputError as error:
            self._save()
            raise InputError(
                f"{str(error).rstrip('.')}. Mend or remove it, and run the same command to resume."
            ) from error

    def _save(self) -> None:
        began = time.monotonic()
        if self._team.leads:
            self._checkpoint.save(self.progress)
        now = time.monotonic()
        self._save_at = now + CHECKPOINT_SECONDS * max(1, (now - began) / _QUICK_SAVE_SECONDS)
