"""Training and evaluating the papers' networks."""

from .attention import plot_attention
from .curves import Training
from .evaluation import Evaluation, Robustness, evaluate
from .lateral import LateralComponents, lateral_components
from .stimuli import corrupted_stimuli
from .trainer import train

__all__ = [
    "Evaluation",
    "LateralComponents",
    "Robustness",
    "Training",
    "corrupted_stimuli",
    "evaluate",
    "lateral_components",
    "plot_attention",
    "train",
]
