"""The one image loader: a file as it looks on the display."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..errors import InputError

Colour = tuple[int, int, int]
GREY: Colour = (128, 128, 128)


def load_image(path: Path, background: Colour) -> Image.Image:
    """Return the image upright, in 8-bit RGB, with the background behind any transparency."""
    try:
        with Image.open(path) as file:
            image = ImageOps.exif_transpose(file)
    except FileNotFoundError as error:
        raise InputError(f"The image {path} is missing.") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"The image {path} cannot be read: {error}") from error
    if image.mode.startswith("I;16") or (image.mode, file.format) == ("I", "PPM"):
        # Pillow's own conversion clips at 255, which turns such an image white.
        image = Image.fromarray(np.round(np.asarray(image) / 257).astype(np.uint8))
    elif image.mode in ("I", "F"):
        raise InputError(
            f"The image {path} has 32-bit pixels, which do not say what value is white. "
            "Save it as an 8- or 16-bit PNG."
        )
    if image.has_transparency_data:
        image = Image.alpha_composite(
            Image.new("RGBA", image.size, background), image.convert("RGBA")
        )
    return image.convert("RGB")


def fit_image(
    image: Image.Image, size: tuple[int, int], background: Colour, interpolation: str = "bicubic"
) -> Image.Image:
    """Scale the whole image into (width, height) and pad the rest. No crop, no stretch."""
    return ImageOps.pad(image, size, Image.Resampling[interpolation.upper()], color=background)
