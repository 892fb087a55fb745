"""Made-up images, for networks that train in a moment."""

import gzip

import numpy as np
from PIL import Image

TINY = {"width": 0.06, "blocks": 2, "size": 8, "largest_kernel": 3}
TINY |= {"epochs": 2, "batch": 10, "epsilon": 1e-7}
CLASSES = ("blue", "green", "red")


def write_classes(folder, each=14):
    """Write noisy images in which one colour is a little stronger, by an amount that varies."""
    rng = np.random.default_rng(0)
    for channel, label in enumerate(CLASSES[::-1]):
        (folder / label).mkdir(parents=True)
        for index in range(each):
            pixels = rng.integers(0, 180, (10, 12, 3), dtype=np.uint8)
            pixels[..., channel] += rng.integers(5, 70, dtype=np.uint8)
            Image.fromarray(pixels).save(folder / label / f"{index}.png")
    return folder


def write_idx(folder, n=40):
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True)
    for part in ("train", "t10k"):
        arrays = {
            "images-idx3": rng.integers(0, 256, (n, 8, 8)),
            "labels-idx1": np.arange(n) % 3 + 1,
        }
        for name, array in arrays.items():
            header = np.array([0x800 + array.ndim, *array.shape], ">u4").tobytes()
            content = gzip.compress(header + array.astype(np.uint8).tobytes())
            (folder / f"{part}-{name}-ubyte.gz").write_bytes(content)
    return folder


def as_options(settings):
    return [
        str(part)
        for key, value in settings.items()
        for part in (f"--{key.replace('_', '-')}", value)
    ]
