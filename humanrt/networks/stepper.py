"""What the papers' networks have in common: they name their classes, and answer step by step."""

from collections.abc import Generator, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

Steps = Generator[Tensor, Tensor | None, None]


class Stepper(nn.Module):
    """A classifier with one or more steps.

    Attributes
    ----------
    classes : their names, if the weight file gave them.
    shared : whether every step uses the same weights.
    accumulates : whether it answers from its logits summed over steps, or from the last alone.
    threshold : the entropy, in nats, under which it stops of its own accord, if it has one.
    """

    shared = True
    accumulates = False
    threshold: float | None = None

    def __init__(self, channels: int, side: int, mean: float, std: float) -> None:
        super().__init__()
        self.classes: list[str] | None = None
        self.side = side
        self.pretrained_cfg: dict[str, Any] = {
            "input_size": (channels, side, side),
            "mean": (mean,) * channels,
            "std": (std,) * channels,
            "interpolation": "bilinear",
        }

    @property
    def n_steps(self) -> int:
        return 1

    def steps(self, x: Tensor) -> Steps:
        """Yield, at each step, the features from which `read` takes the classes.

        Sending the indices of some of the images drops the others from then on.
        """
        raise NotImplementedError

    def read(self, features: Tensor, step: int) -> Tensor:
        """Return the classes' logits."""
        raise NotImplementedError

    def logits(self, x: Tensor) -> Iterator[Tensor]:
        return (self.read(features, step) for step, features in enumerate(self.steps(x)))

    def forward(self, x: Tensor, cumulative: bool = False) -> Tensor:
        """Return logits of shape (n_images, n_steps, n_classes).

        Spoerer et al. call their cumulative readout an average. Their code sums the logits, which
        gives lower entropies, and so do we.
        """
        stacked = torch.stack(list(self.logits(x)), dim=1)
        return stacked.cumsum(dim=1) if cumulative else stacked

    def loss(self, x: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean training loss, and the answers. Here, cross-entropy over all steps."""
        logits = self(x).float()
        each = targets.repeat_interleave(logits.shape[1])
        return functional.cross_entropy(logits.flatten(0, 1), each), logits.sum(dim=1).argmax(dim=1)
