"""Training and evaluating the papers' networks."""

from .curves import Training
from .evaluation import Evaluation, evaluate
from .lateral import LateralComponents, lateral_components
from .trainer import train

__all__ = ["Evaluation", "LateralComponents", "Training", "evaluate", "lateral_components", "train"]
