"""The networks of Ahn et al. 2022, for 28 × 28 grey images, white on black, from 0 to 1."""

from .baselines import CapsNet, Cnn
from .ora import Ora

__all__ = ["CapsNet", "Cnn", "Ora"]
