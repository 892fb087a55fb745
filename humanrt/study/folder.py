"""A study folder: stimuli.csv, images/, trials/ and an optional study.toml."""

from pathlib import Path

import pandas as pd

from ..errors import InputError
from .names import KnownImages
from .responses import check_responses, mark_correct
from .sets import has_stimuli, read_stimuli
from .settings import read_settings
from .study import Study
from .trialfiles import read_trial_files


def read_study_folder(folder: Path) -> Study:
    if not (folder / "trials").is_dir():
        raise InputError(
            f"{folder} has no trials/. A study folder holds stimuli.csv, images/ and trials/."
        )
    settings = read_settings(folder)
    stimuli = read_stimuli(folder) if has_stimuli(folder) else None
    files = read_trial_files(folder / "trials", settings, needs_correct=not settings.responses)

    labels = pd.Series(dtype=object) if stimuli is None else stimuli.table["label"]
    known, all_labels = KnownImages(labels.index, "stimuli.csv"), sorted(set(labels))
    people = {name for file in files for name in file.trials["participant"].unique()}
    check_responses(settings, all_labels, people)
    tables = []
    for file in files:
        trials = file.trials
        if stimuli is not None:
            shown = known.join(trials, str(file.path)).map(labels)
            trials = trials.assign(correct=mark_correct(file, shown, all_labels, settings))
        elif "correct" not in trials:
            raise InputError(
                f"No column of {file.path} is known to hold correctness, and {folder} has no "
                "stimuli.csv to work it out from."
            )
        tables.append(trials)
    study = Study(pd.concat(tables, ignore_index=True), stimuli, name=folder.resolve().name)
    study.marked = settings.where is not None
    study.files = [file.summary() for file in files]
    return study.exclude(**dict(settings.exclude)).prepare(**dict(settings.prepare))
