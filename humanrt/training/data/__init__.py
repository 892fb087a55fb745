"""Labelled images to train and evaluate on."""

import os
from pathlib import Path

from ...errors import InputError, closest, some
from .folders import read_class_folders
from .idx import NAMED, fetch_idx, has_idx, read_idx
from .sets import DataSet, Split

__all__ = ["Data", "DataSet", "Split", "load_data"]

Data = str | os.PathLike[str]


def load_data(name_or_folder: Data) -> DataSet:
    """Return `"mnist"`, `"fashion-mnist"`, a folder of idx files, or one of class folders."""
    name, folder = os.fspath(name_or_folder), Path(name_or_folder).expanduser()
    if name_or_folder in NAMED:
        found = read_idx(folder if has_idx(folder) else fetch_idx(name))
        if found.name != name:
            raise InputError(f"The folder {name} here is not that data set. Write ./{name} for it.")
        return found
    if not folder.is_dir():
        raise InputError(
            f"{name} is not a folder, nor one of the data sets ({some(NAMED)})."
            + closest(name, NAMED)
        )
    return read_idx(folder) if has_idx(folder) else read_class_folders(folder)
