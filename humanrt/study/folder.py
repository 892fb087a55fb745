"""A study folder: stimuli.csv, images/, trials/ and an optional study.toml."""

import os
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError, closest, some
from .images import GREY
from .names import match_names
from .stimuli import Stimuli
from .study import Study
from .tables import read_table
from .trials import COLUMNS, UNITS, clean_trials

STARTER = Path(__file__).with_name("starter")

_DEFAULTS: dict[str, Any] = {"format": 1, "unit": "s", "background": GREY, "share_images": False}
_TRIAL_SUFFIXES = (".csv", ".tsv", ".txt")


def load_stimuli(name_or_folder: str | os.PathLike[str] = "starter") -> Stimuli:
    """Return the shipped `"starter"` images, or those of a study folder."""
    folder = STARTER if name_or_folder == "starter" else Path(name_or_folder).expanduser()
    if not (folder / "stimuli.csv").is_file():
        raise InputError(
            f"{folder} has no stimuli.csv, which lists each image and its label. "
            "A study folder holds stimuli.csv, images/ and trials/."
        )
    settings = _read_settings(folder)
    source, images = str(folder / "stimuli.csv"), folder / "images"
    table = read_table(folder / "stimuli.csv", ("image", "label"))
    Stimuli(table, source=source)  # faults in the table first, under the names that it uses
    if images.is_dir():
        files = [
            Path(parent, name).relative_to(images).as_posix()
            for parent, _, names in os.walk(images, followlinks=True)
            for name in names
        ]
        table["image"] = table["image"].map(match_names(table["image"], files, source, str(images)))
    return Stimuli(
        table,
        images,
        background=settings["background"],
        shareable=settings["share_images"],
        source=source,
    )


def read_study_folder(folder: Path) -> Study:
    stimuli = load_stimuli(folder)
    unit = _read_settings(folder)["unit"]
    tables: dict[Path, pd.DataFrame] = {}
    for path in _trial_files(folder / "trials"):
        trials = clean_trials(read_table(path, COLUMNS), str(path), unit)
        known = match_names(trials["image"].unique(), stimuli.table.index, str(path), "stimuli.csv")
        tables[path] = trials.assign(image=trials["image"].map(known))
    _refuse_copies(tables)
    return Study(pd.concat(tables.values(), ignore_index=True), stimuli, name=folder.resolve().name)


def _refuse_copies(tables: dict[Path, pd.DataFrame]) -> None:
    """Catch a file that was saved twice, and a merged file that lies beside its parts."""
    seen: dict[tuple[str, int], Path] = {}
    for path, trials in tables.items():
        responses = trials.dropna(subset="rt")
        hashes = pd.util.hash_pandas_object(responses[list(COLUMNS)], index=False)
        for participant, own in hashes.groupby(responses["participant"]):
            other = seen.setdefault((participant, int(own.to_numpy().sum())), path)
            if other != path:
                raise InputError(
                    f"{other} and {path} hold the same trials of {participant}. Move one away."
                )


def _trial_files(folder: Path) -> list[Path]:
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and path.name.lower() not in ("thumbs.db", "desktop.ini")
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    ]
    # Passing over a spreadsheet in silence would lose a participant.
    if others := [path.name for path in files if path.suffix.lower() not in _TRIAL_SUFFIXES]:
        raise InputError(
            f"{folder} holds {some(others)}, but trial files must be {some(_TRIAL_SUFFIXES)}. "
            "Save them as CSV, or move them away if they hold no trials."
        )
    if not files:
        raise InputError(f"There are no trial files in {folder}.")
    return files


def _read_settings(folder: Path) -> dict[str, Any]:
    path = folder / "study.toml"
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from error
    settings = _DEFAULTS | given
    if settings["format"] != _DEFAULTS["format"]:
        raise InputError(f"{path} has format {given['format']!r}, but this humanrt reads format 1.")
    for key in given.keys() - _DEFAULTS.keys():
        raise InputError(
            f"{path} sets {key}, but can set {some(_DEFAULTS)}.{closest(key, _DEFAULTS)}"
        )
    if settings["unit"] not in list(UNITS):
        raise InputError(f'{path}: unit must be "s" or "ms", not {given["unit"]!r}.')
    if not isinstance(settings["share_images"], bool):
        raise InputError(f"{path}: share_images must be true or false, without quotes.")
    return settings
