"""Activations, to PCA, to readouts, to `Evidence`. Never sees a human RT."""

from .reader import Reader, check_settings

__all__ = ["Reader", "check_settings"]
