"""A study's images, with their labels and roles."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import cast

import pandas as pd
from PIL import Image, ImageColor

from ..errors import InputError, some
from .images import GREY, Colour, load_image
from .tables import as_text, refuse_case_twins, refuse_rows, with_columns


class Stimuli:
    """A study's images, with their labels and roles.

    Parameters
    ----------
    table : `image` (a path under `folder`) and `label`, and optionally `role` (`test` or
        `training`) and `group` (shared by versions of one picture).
    folder : where the images are. Scoring alone needs none.
    background : the display's colour, as 8-bit RGB.
    shareable : whether the images may be passed on, and so be shown in reports.

    Attributes
    ----------
    table : those columns, indexed by image in sorted order, so that row order never matters.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        folder: str | os.PathLike[str] | None = None,
        *,
        background: Colour = GREY,
        shareable: bool = False,
        source: str = "stimuli",
    ) -> None:
        self.table = _clean(table, source)
        self.folder = None if folder is None else Path(folder).expanduser().absolute()
        self.background = as_colour(background)
        self.shareable = shareable

    def __repr__(self) -> str:
        test = (self.table["role"] == "test").sum()
        labels = some(sorted(set(self.table["label"])))
        return f"<Stimuli: {test} test and {len(self.table) - test} training images; {labels}>"

    def load(self, image: str) -> Image.Image:
        """Return one image as the participants saw it."""
        if self.folder is None:
            raise InputError("These stimuli have no image files. Give Stimuli(table, folder).")
        return load_image(self.folder / image, self.background)

    def fingerprints(self) -> pd.Series:
        """Decode every image, so that a bad file shows now, and hash its pixels."""

        def fingerprint(name: str) -> str:
            image = self.load(name)
            return hashlib.sha256(str(image.size).encode() + image.tobytes()).hexdigest()

        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
            return pd.Series(list(pool.map(fingerprint, self.table.index)), self.table.index)


def as_colour(value: object) -> Colour:
    """Accept a grey level, three RGB levels, or a name such as "white" or "#808080"."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = ImageColor.getrgb(value)
    levels = tuple(value) if isinstance(value, list | tuple) else (value,) * 3
    if len(levels) != 3 or not all(type(level) is int and 0 <= level <= 255 for level in levels):
        raise InputError(
            f"background must be a whole grey level from 0 to 255, three such RGB levels, "
            f'or a name such as "black", not {value!r}.'
        )
    return cast(Colour, levels)


def _clean(table: pd.DataFrame, source: str) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame) and table.index.name == "image" and "image" not in table:
        table = table.reset_index()
    table = with_columns(table, ("image", "label"), ("role", "group"), source)
    for column in ("image", "label", "role", "group"):
        table[column] = as_text(table[column]) if column in table else ""
    for column in ("image", "label"):
        refuse_rows(table[column], table[column] == "", source, "a name")
    paths = [PureWindowsPath(name) for name in table["image"]]
    outside = pd.Series([bool(path.anchor) or ".." in path.parts for path in paths])
    refuse_rows(table["image"], outside, source, "a path under images/")
    refuse_rows(table["image"], table["image"].duplicated(), source, "listed only once")
    table["role"] = table["role"].str.lower().replace("", "test")
    refuse_rows(
        table["role"], ~table["role"].isin(["test", "training"]), source, "test or training"
    )
    refuse_case_twins(table["label"], source)
    return table.set_index("image").sort_index()
