"""The papers' networks by name, built from the architecture that a weight file records."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from .bnet import ARCHITECTURES, Architecture, BNet
from .digits import CapsNet, Cnn, Ora
from .stepper import Stepper

DIGIT_NETWORKS: dict[str, Callable[..., Stepper]] = {
    "ora-resnet": partial(Ora, "resnet"),
    "ora-2conv": partial(Ora, "2conv"),
    "cnn-resnet": partial(Cnn, "resnet"),
    "cnn-2conv": partial(Cnn, "2conv"),
    "capsnet": CapsNet,
}
FAMILY = (*ARCHITECTURES, *DIGIT_NETWORKS)


def build(
    name: str, n_classes: int | None, architecture: Mapping[str, Any] | None = None
) -> Stepper:
    """Return an untrained network. By default, as in its paper."""
    if name in DIGIT_NETWORKS:
        return DIGIT_NETWORKS[name](n_classes or 10, **architecture or {})
    if architecture is None:
        return BNet(ARCHITECTURES[name], n_classes or 1000)
    sizes = {key: tuple(architecture[key]) for key in ("widths", "kernels")}
    return BNet(Architecture(**{**architecture, **sizes}), n_classes or 1000)
