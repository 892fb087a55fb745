"""Stimuli, human trials and the data sets that hold them. No torch."""

from .folder import read_study_folder
from .sets import load_stimuli
from .stimuli import Stimuli
from .study import Study
from .trialfiles import read_trials

__all__ = ["Stimuli", "Study", "load_stimuli", "read_study_folder", "read_trials"]
