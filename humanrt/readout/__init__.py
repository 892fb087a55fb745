"""Activations, to PCA, to sigmoid readouts, to `Evidence`. Never sees a human RT."""

from .devices import choose_device
from .reader import Reader

__all__ = ["Reader", "choose_device"]
