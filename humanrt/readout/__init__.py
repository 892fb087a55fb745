"""Activations, to PCA, to sigmoid readouts, to `Evidence`. Never sees a human RT."""

from .reader import Reader

__all__ = ["Reader"]
