"""The PsychoPy task. No torch."""

from .run import run

__all__ = ["run"]
