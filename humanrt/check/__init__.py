"""What to look at in the human data before modelling. No torch."""

from .check import Check, check

__all__ = ["Check", "check"]
