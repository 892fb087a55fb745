"""MNIST, Fashion-MNIST, and any other set in their file format."""

import gzip
import hashlib
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...downloads import fetch
from ...errors import InputError
from .sets import DataSet, from_arrays

_FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)


class _Published(NamedTuple):
    address: str
    classes: list[str]
    # Of the decompressed files, since copies differ in how they were compressed.
    checksums: tuple[str, str, str, str]


NAMED = {
    "mnist": _Published(
        "ossci-datasets.s3.amazonaws.com/mnist",
        list("0123456789"),
        (
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        ),
    ),
    "fashion-mnist": _Published(
        "raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
        "T-shirt,trouser,pullover,dress,coat,sandal,shirt,sneaker,bag,ankle boot".split(","),  # noqa: SIM905
        (
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
        ),
    ),
}
_DEBIAN = Path("/usr/share/datasets")


def has_idx(folder: Path) -> bool:
    return any((folder / f"{file}{end}").is_file() for file in _FILES for end in ("", ".gz"))


def fetch_idx(name: str) -> Path:
    if has_idx(_DEBIAN / name):
        return _DEBIAN / name
    address, _, checksums = NAMED[name]
    files = {f"{address}/{file}": each for file, each in zip(_FILES, checksums, strict=True)}
    advice = "If you have its four idx files, give their folder as the data."
    return fetch(name, files, advice, gzipped=True) / address


def read_idx(folder: Path) -> DataSet:
    """Every tenth training image is held out for validation."""
    contents = [_read(folder / file) for file in _FILES]
    checksums = tuple(hashlib.sha256(content).hexdigest() for content in contents)
    x, y, test_x, test_y = (
        _parse(content, folder / file) for content, file in zip(contents, _FILES, strict=True)
    )
    if (len(x), len(test_x)) != (len(y), len(test_y)) or min(len(x), len(test_x)) < 10:
        raise InputError(
            f"The idx files in {folder} need a label per image, and 10 or more images."
        )
    name = next((name for name, known in NAMED.items() if known.checksums == checksums), None)
    values = np.unique(np.r_[y, test_y])
    rows, whole = np.arange(len(x)), from_arrays(x, np.searchsorted(values, y))
    return DataSet(
        name or folder.resolve().name,
        NAMED[name].classes if name else [str(value) for value in values],
        {
            "training": whole.take(rows[rows % 10 != 9]),
            "validation": whole.take(rows[rows % 10 == 9]),
            "test": from_arrays(test_x, np.searchsorted(values, test_y)),
        },
        hashlib.sha256("".join(checksums[:2]).encode()).hexdigest(),
        side=max(x.shape[1:]),
        mirrors=name == "fashion-mnist",
    )


def _read(path: Path) -> bytes:
    packed = path.with_suffix(".gz")
    try:
        return path.read_bytes() if path.is_file() else gzip.decompress(packed.read_bytes())
    except FileNotFoundError as error:
        raise InputError(f"{path.parent} has idx files, but no {packed.name}.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{packed} cannot be read: {error}") from error


def _parse(content: bytes, path: Path) -> NDArray[np.uint8]:
    axes = 3 if "idx3" in path.name else 1
    try:
        magic, *shape = np.frombuffer(content, ">u4", 1 + axes)
        if magic != 0x800 + axes:
            raise ValueError("wrong header")
        return np.frombuffer(content, np.uint8, offset=4 * (1 + axes)).reshape(shape)
    except ValueError as error:
        raise InputError(f"{path} is cut short, or is not an idx file of bytes.") from error
