"""What to look at in the human data before modelling. No torch."""

from .findings import Check, check

__all__ = ["Check", "check"]
