"""Accuracy, cost, and the trade between them."""

from .build import evaluate
from .evaluation import Evaluation

__all__ = ["Evaluation", "evaluate"]
