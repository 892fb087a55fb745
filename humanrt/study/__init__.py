"""Stimuli, human trials and the data sets that hold them. No torch."""

from .folder import load_stimuli, read_study_folder
from .stimuli import Stimuli
from .study import Study

__all__ = ["Stimuli", "Study", "load_stimuli", "read_study_folder"]
