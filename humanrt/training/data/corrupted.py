"""Sixteen versions of a set of digits: MNIST-C as released, or corruptions regenerated here."""

import zipfile
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...downloads import fetch
from ...errors import InputError
from ...progress import progress_bar
from ...study.corruptions import CORRUPTIONS, corrupt
from .idx import NAMED
from .sets import DataSet, Split, from_arrays

MNIST_C = "mnist-c"
RELEASE = {
    "zenodo.org/record/3239543/files/mnist_c.zip": (
        "af9ee8c6a815870c7fdde5af84c7bf8db0bcfa1f41056db83871037fba70e493"
    )
}


@dataclass(frozen=True)
class Corrupted:
    """The images under each corruption, and what they are to be called."""

    name: str
    classes: list[str]
    sets: dict[str, Split]


def load_mnist_c(most_images: int | None) -> Corrupted:
    advice = "To regenerate the corruptions instead, use --data mnist --corrupt (corrupt=True)."
    with zipfile.ZipFile(fetch(MNIST_C, RELEASE, advice).joinpath(*RELEASE)) as archive:

        def read(name: str, part: str) -> NDArray[np.uint8]:
            with archive.open(f"mnist_c/{name}/test_{part}.npy") as file:
                return np.load(file)

        sets = {
            name: from_arrays(read(name, "images")[..., 0], read(name, "labels")).at_most(
                most_images
            )
            for name in CORRUPTIONS
        }
    return Corrupted("MNIST-C", NAMED["mnist"].classes, sets)


def regenerate(data: DataSet, images: Split, random_state: int) -> Corrupted:
    pixels, sets = grey_pixels(data, images), {}
    with progress_bar("Corrupting", len(CORRUPTIONS)) as advance:
        for name in CORRUPTIONS:
            sets[name] = from_arrays(
                corrupt(pixels, name, random_state=random_state), images.targets
            )
            advance(1)
    return Corrupted(f"{data.name} with regenerated corruptions", data.classes, sets)


def grey_pixels(data: DataSet, images: Split) -> NDArray[np.uint8]:
    def pixels(row: int) -> NDArray[np.uint8]:
        if (image := images.load(row)).size != (28, 28):
            raise InputError(
                f"The corruptions are for images of 28 × 28 pixels, but {data.name} has one of "
                f"{image.width} × {image.height}."
            )
        return np.asarray(image.convert("L"))

    return np.array([pixels(row) for row in range(len(images))])
