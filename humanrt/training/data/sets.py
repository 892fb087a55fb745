"""A data set, and its parts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ...errors import InputError, some
from ...scoring.people import IntArray


@dataclass(frozen=True)
class Split:
    """Images, each loaded by its position, and their classes as indices."""

    load: Callable[[int], Image.Image]
    targets: IntArray

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: IntArray) -> "Split":
        return Split(lambda index: self.load(rows[index]), self.targets[rows])


@dataclass(frozen=True)
class DataSet:
    """Classes, and the splits `training`, `validation` and maybe `test`.

    Attributes
    ----------
    fingerprint : a hash of what is trained on: the pixels of idx files, or else the files' names.
    side : the images' size, if they are all one small square.
    mirrors : whether a mirror image keeps its class.
    """

    name: str
    classes: list[str]
    splits: dict[str, Split]
    fingerprint: str
    side: int | None = None
    mirrors: bool = True

    def held_out(self, split: str | None) -> tuple[str, Split]:
        """Return a split, or `all` of them, with its name. By default `test`, or `validation`."""
        name = split or ("test" if "test" in self.splits else "validation")
        if name == "all":
            parts = list(self.splits.values())
            places = [(part, row) for part in parts for row in range(len(part))]
            targets = np.concatenate([part.targets for part in parts])
            return name, Split(lambda index: places[index][0].load(places[index][1]), targets)
        if name not in self.splits:
            raise InputError(f"split must be {some(self.splits)} or all, not {split!r}.")
        return name, self.splits[name]
