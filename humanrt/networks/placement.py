"""Choosing readout layers: evenly spaced in FLOPs, among the kinds in the paper's Table 4."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from torch import nn

from ..errors import InputError


@dataclass(frozen=True)
class Tap:
    """A tensor in the forward pass, with the FLOPs per image spent up to it."""

    name: str
    kind: str
    flops: float
    shape: tuple[int, ...]

    @property
    def place(self) -> str:
        return self.name.rpartition("#")[0]

    @property
    def pooled(self) -> bool:
        return sum(size > 1 for size in self.shape) <= 2


def _activation(tap: Tap) -> bool:
    return tap.kind == "activation"


def _inception_resnet(tap: Tap) -> bool:
    top, *rest = tap.place.split(".")
    if ":" in tap.place or top.startswith("conv2d"):
        return tap.place == top and _activation(tap)
    return (
        len(rest) == 1
        if top.startswith("repeat")
        else not rest and top.startswith(("mixed", "block8"))
    )


# By the module's class, so that timm's and torchvision's versions are treated alike.
_TABLE_4: dict[str, Callable[[Tap], bool]] = {
    "BNet": _activation,
    "ResNet": _activation,
    "VGG": _activation,
    "DenseNet": lambda tap: tap.kind == "concatenation",
    "NASNetALarge": lambda tap: tap.kind == "concatenation" and ":" not in tap.place,
    "Xception": lambda tap: tap.kind in ("activation", "addition"),
    "InceptionResnetV2": _inception_resnet,
}


def named_taps(taps: Sequence[Tap], names: Sequence[str]) -> list[Tap]:
    """Return the user's layers in running order. A layer that runs several times gives them all."""
    for name in names:
        if not any(name in (tap.name, tap.place) for tap in taps):
            raise InputError(
                f"The layer {name} does not run in the forward pass, or gives no tensor."
            )
    return [tap for tap in taps if tap.name in names or tap.place in names]


def spaced_taps(taps: Sequence[Tap], module: nn.Module, n_readouts: int) -> list[Tap]:
    """Return the last candidate, and those nearest to equal shares of its FLOPs."""
    candidates = _candidates(taps, module, n_readouts)
    if len(candidates) <= n_readouts:
        return candidates
    flops = np.array([tap.flops for tap in candidates])
    shares = np.arange(1, n_readouts) / n_readouts
    _, chosen = linear_sum_assignment((flops[:-1] / flops[-1] - shares[:, None]) ** 2)
    return [candidates[index] for index in (*sorted(chosen), -1)]


def _candidates(taps: Sequence[Tap], module: nn.Module, n_readouts: int) -> list[Tap]:
    idle = {
        path for path, part in module.named_modules() if isinstance(part, nn.Identity | nn.Dropout)
    }
    taps = [tap for tap in taps if tap.place not in idle]
    allowed = _TABLE_4.get(type(module).__name__)
    if allowed and (chosen := _distinct([tap for tap in taps if allowed(tap)])):
        return chosen
    blocks: set[str] = set()
    for level in _block_levels(module):
        blocks |= level
        chosen = _distinct([tap for tap in taps if tap.place in blocks])
        if len(chosen) >= n_readouts:
            return chosen
    if blocks and any("Attention" in type(part).__name__ for part in module.modules()):
        return _distinct([tap for tap in taps if tap.place in blocks])
    chosen = _distinct([tap for tap in taps if tap.place in blocks or _activation(tap)])
    return chosen or _distinct(taps)


def _distinct(taps: Sequence[Tap]) -> list[Tap]:
    """Keep the last tap at each cost. Vectors count only in the head, after the last map."""
    last_map = max((index for index, tap in enumerate(taps) if not tap.pooled), default=-1)
    by_flops: dict[float, Tap] = {}
    for index, tap in enumerate(taps):
        in_head = index > last_map and by_flops.get(tap.flops, tap).pooled
        if tap.flops > 0 and (in_head or not tap.pooled):
            by_flops[tap.flops] = tap
    return list(by_flops.values())


def _block_levels(module: nn.Module) -> list[set[str]]:
    """Return the paths of a network's repeated units, outermost first: stages, then blocks."""
    levels: dict[int, set[str]] = {}

    def visit(parent: nn.Module, prefix: str, level: int) -> None:
        containers = (nn.Sequential, nn.ModuleList)
        siblings = Counter(type(child) for child in parent.children())
        for name, child in parent.named_children():
            repeated = isinstance(parent, containers) or siblings[type(child)] > 1
            weighted_parts = any("." in path for path, _ in child.named_parameters())
            compound = weighted_parts and type(child) not in containers
            if is_block := repeated and compound:
                levels.setdefault(level, set()).add(prefix + name)
            visit(child, f"{prefix}{name}.", level + is_block)

    visit(module, "", 0)
    return [levels[level] for level in sorted(levels)]
