"""Trial files from any experiment software, to the trial table."""

from .layout import Layout
from .one_file import TrialFile
from .read import read_trial_files, read_trials

__all__ = ["Layout", "TrialFile", "read_trial_files", "read_trials"]
