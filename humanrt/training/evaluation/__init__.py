"""Accuracy, cost, the trade between them, and robustness to corruptions."""

from .evaluation import Evaluation
from .request import evaluate
from .robustness import Robustness

__all__ = ["Evaluation", "Robustness", "evaluate"]
