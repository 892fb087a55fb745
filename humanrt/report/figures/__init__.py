"""A result's figures: which apply, their sizes, and their panels."""

from collections.abc import Callable, Iterator
from math import ceil
from typing import Any

import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...output.look import LoneFigure, drawing
from ..result import Result
from ..summary import MOST_PANELS, ranked, ranked_by_errors
from . import curves, dots, rankings

_DRAWINGS: dict[str, Callable[..., None]] = {
    "scores": rankings.scores,
    "category": rankings.category,
    "images": dots.images,
    "predictions": dots.predictions,
    "errors": dots.errors,
    "readouts": curves.readouts,
    "speed_accuracy": curves.speed_accuracy,
}


def draw(name: str, result: Result, ax: Axes | None, **options: Any) -> Axes:
    """Draw one figure on `ax`, or else in a new pyplot figure."""
    with drawing(ax, _size(name, result)) as ax:
        _DRAWINGS[name](result, ax, **options)
        if result.simulated:
            title = f"Simulated participants\n{ax.get_title('left')}".strip()
            ax.set_title(title, loc="left", weight="bold", size="medium")
    return ax


def all_figures(result: Result) -> Iterator[tuple[str, Figure]]:
    """Yield every figure that applies, without pyplot, so that no window opens. Use `style()`."""
    applies = {
        "scores": True,
        "images": True,
        "category": not result.beyond_label.empty,
        "readouts": result.readouts["accuracy"].notna().any(),
        "speed_accuracy": not result.speed_accuracy.empty,
    }
    for name in filter(applies.get, applies):
        figure = LoneFigure(_size(name, result))
        draw(name, result, figure.subplots())
        yield name, figure
    yield "predictions", _panels("predictions", result, ranked(result)[:MOST_PANELS])
    if models := ranked_by_errors(result):
        yield "errors", _panels("errors", result, models[:MOST_PANELS])


def _panels(name: str, result: Result, models: list[str]) -> Figure:
    columns = len(models) if len(models) < 5 else 3 if len(models) < 10 else 4
    rows = ceil(len(models) / columns)
    figure = LoneFigure((max(2.6 * columns, 4), 2.5 * rows + 0.4))
    for index, model in enumerate(models):
        ax = figure.add_subplot(rows, columns, index + 1)
        _DRAWINGS[name](result, ax, model, legend=index == 0)
        ax.set_ylabel("" if index % columns else ax.get_ylabel())
        sns.despine(ax=ax)
    if result.simulated:
        figure.suptitle("Simulated participants", x=0.01, ha="left", weight="bold", size="medium")
    return figure


def _size(name: str, result: Result) -> tuple[float, float]:
    n = len(result.scores)
    if name == "scores":
        return 8 + 0.1 * min(n, rankings.MOST_MARKED), 2.1 + 0.36 * n
    if name == "category":
        return 8, 1.9 + 0.36 * n
    if name in ("readouts", "speed_accuracy"):
        return 8, max(3.4, 0.8 + 0.2 * n)
    return (8, 3.2) if name == "images" else (4, 3.6)
