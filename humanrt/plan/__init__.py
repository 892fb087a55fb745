"""How many participants, images and repetitions does it take to tell two models apart?"""

from .designs import plan
from .forecast import Plan

__all__ = ["Plan", "plan"]
