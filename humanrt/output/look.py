"""What every figure shares."""

import io
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

BLUE, GREY, BAND, INK = "#0173b2", "#8c8c8c", "#e3e3e3", "#262626"
ORANGE, GREEN = "#d55e00", "#029e73"


@contextmanager
def style() -> Iterator[None]:
    # A "$" in a model's or a label's name is text, and PDF text stays editable.
    ours: Any = {"text.parse_math": False, "pdf.fonttype": 42, "font.sans-serif": ["DejaVu Sans"]}
    # rc_context would also undo a notebook's set-up of pyplot, and no later figure would show.
    before: Any = {name: mpl.rcParams[name] for name in ours}
    with sns.axes_style("ticks"), sns.plotting_context("paper", font_scale=1.05):
        mpl.rcParams.update(ours)
        try:
            yield
        finally:
            mpl.rcParams.update(before)


class LoneFigure(Figure):
    """A figure that opens no window. A notebook shows it, even before pyplot has been used."""

    def __init__(self, size: tuple[float, float] | None = None) -> None:
        super().__init__(size, layout="constrained")

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png")
        return png.getvalue()


def new_axes(size: tuple[float, float]) -> Axes:
    """Return the axes of a new pyplot figure, which a notebook or `pyplot.show` will show."""
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def line_style(index: int) -> dict[str, Any]:
    """Colour repeats every five models, so marker and line tell those apart."""
    return {
        "color": sns.color_palette("colorblind", 5)[index % 5],
        "marker": "os^Dv"[index // 5 % 5],
        "linestyle": ("-", "--", ":", "-.")[index // 5 % 4],
    }


def key_below(ax: Axes, handles: list[Artist], columns: int) -> None:
    below = ScaledTranslation(0, -0.45, ax.figure.dpi_scale_trans)
    ax.legend(
        handles=handles,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + below,
        ncols=columns,
        frameon=False,
    )


def key_beside(ax: Axes, key: Mapping[str, Artist], width: int, **options: Any) -> None:
    """Put the legend to the right, with its labels wrapped at this many characters."""
    labels = [textwrap.fill(label, width) for label in key]
    ax.legend(
        key.values(), labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, **options
    )
