"""The four figures of a result."""

import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import ceil
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from ..errors import InputError, some
from .result import Result
from .summary import MOST_PANELS, differences, mean_predictions, ranked

_BLUE, _GREY, _BAND, _INK = "#0173b2", "#8c8c8c", "#e3e3e3", "#262626"
_UNITS = {
    "threshold": "Model RT (standardised)",
    "threshold-paper": "Model RT (steps)",
    "area": "Entropy, summed over steps",
    "distance": "Minus log odds, summed over steps",
    "stop": "Model's own RT",
}
_MOST_MARKED = 20


@contextmanager
def style() -> Iterator[None]:
    # A "$" in a model's or a label's name is text, and PDF text stays editable.
    ours: Any = {"text.parse_math": False, "pdf.fonttype": 42, "font.sans-serif": ["DejaVu Sans"]}
    with (
        sns.axes_style("ticks"),
        sns.plotting_context("paper", font_scale=1.05),
        mpl.rc_context(ours),
    ):
        yield


def draw(name: str, result: Result, ax: Axes | None, **options: Any) -> Axes:
    """Draw one figure on `ax`, or else in a new pyplot figure."""
    with style():
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(figsize=_size(name, result), layout="constrained")[1]
        _draw(name, result, ax, **options)
        # Ticks are otherwise made when the figure is shown, outside this style.
        for label in (*ax.get_xticklabels(), *ax.get_yticklabels()):
            label.set_parse_math(False)
    return ax


def all_figures(result: Result) -> Iterator[tuple[str, Figure]]:
    """Yield every figure that applies, without pyplot, so that no window opens. Use `style()`."""
    for name in ("scores", "images", "readouts"):
        if name != "readouts" or result.readouts["accuracy"].notna().any():
            figure = Figure(_size(name, result), layout="constrained")
            _draw(name, result, figure.subplots())
            yield name, figure
    models = ranked(result)[:MOST_PANELS]
    columns = len(models) if len(models) < 5 else 3 if len(models) < 10 else 4
    rows = ceil(len(models) / columns)
    figure = Figure((max(2.6 * columns, 4), 2.5 * rows + 0.4), layout="constrained")
    for index, model in enumerate(models):
        ax = figure.add_subplot(rows, columns, index + 1)
        _predictions(result, ax, model, legend=index == 0)
        ax.set_ylabel("" if index % columns else ax.get_ylabel())
        sns.despine(ax=ax)
    if result.simulated:
        figure.suptitle("Simulated participants", x=0.01, ha="left", weight="bold", size="medium")
    yield "predictions", figure


def _draw(name: str, result: Result, ax: Axes, **options: Any) -> None:
    _DRAWINGS[name](result, ax, **options)
    sns.despine(ax=ax)
    if result.simulated:
        title = f"Simulated participants\n{ax.get_title('left')}".strip()
        ax.set_title(title, loc="left", weight="bold")


def _size(name: str, result: Result) -> tuple[float, float]:
    n = len(result.scores)
    if name == "scores":
        return 8 + 0.1 * min(n, _MOST_MARKED), 1.9 + 0.36 * n
    if name == "readouts":
        return 8, max(3.4, 0.8 + 0.2 * n)
    return (8, 3.2) if name == "images" else (4, 3.6)


def _scores(result: Result, ax: Axes) -> None:
    models = ranked(result)
    scores = result.scores.loc[models]
    each = np.column_stack([result.consistency["lower"], result.participants[models]])
    rows = np.arange(len(models) + 1)
    # A fixed spread, unlike jitter, gives the same figure every time.
    spread = rows + np.linspace(-0.25, 0.25, len(each))[:, None]
    ax.axvspan(*result.ceiling, color=_BAND, linewidth=0)
    ax.axvline(0, color=_GREY, linewidth=0.6)
    sns.scatterplot(
        x=each.ravel(), y=spread.ravel(), ax=ax, s=9, color=_GREY, alpha=0.7, linewidth=0
    )
    ax.hlines(rows[1:], scores["ci_low"], scores["ci_high"], color=_BLUE, linewidth=2)
    ax.plot(scores["r"], rows[1:], "o", color=_BLUE, markersize=7, markeredgecolor="white")
    ax.plot(result.ceiling.lower, 0, "o", color=_INK, markersize=7, markeredgecolor="white")
    names = [f"{m} (no score)" if pd.isna(r) else m for m, r in scores["r"].items()]
    ax.set_yticks(rows, ["Other participants", *(textwrap.fill(name, 36) for name in names)])
    ax.set(ylim=(rows[-1] + 0.6, -0.6), ylabel="")
    ax.set_xlabel(f"Correlation with each participant's RTs (r; rule {result.rule})")

    mean = "Mean and 95% interval" if scores["ci_low"].notna().any() else "Mean"
    key = [
        Line2D([], [], marker="o", markersize=3, linestyle="", color=_GREY, label="Participant"),
        Line2D([], [], marker="o", linewidth=2 * (mean != "Mean"), color=_BLUE, label=mean),
        Patch(color=_BAND, label="Noise ceiling"),
    ]
    if label := _mark_differences(result, ax, models):
        key.append(Line2D([], [], marker="v", markersize=5, linestyle="", color=_INK, label=label))
    below = ScaledTranslation(0, -0.45, ax.figure.dpi_scale_trans)
    ax.legend(
        handles=key,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + below,
        ncols=2 if label else 3,
        frameon=False,
    )


def _mark_differences(result: Result, ax: Axes, models: list[str]) -> str:
    """Right of the plot, join each row by a line to the rows that it beats. Return the key."""
    beats: dict[int, list[int]] = {}
    if below_ceiling := list(
        result.scores.query("q_ceiling < 0.05 and r < @result.ceiling.lower").index
    ):
        beats[0] = [models.index(model) + 1 for model in below_ceiling]
    for better, worse in differences(result):
        beats.setdefault(models.index(better) + 1, []).append(models.index(worse) + 1)
    for column, row in enumerate(sorted(beats)[:_MOST_MARKED]):
        shift = ScaledTranslation(0.12 * (column + 1), 0, ax.figure.dpi_scale_trans)
        look: dict[str, Any] = {
            "transform": ax.get_yaxis_transform() + shift,
            "clip_on": False,
            "color": _INK,
        }
        ax.plot([1, 1], [row, max(beats[row])], linewidth=0.7, **look)
        ax.plot([1], [row], "v", markersize=5, **look)
        ax.plot(
            np.ones(len(beats[row])), beats[row], "o", markersize=4, markerfacecolor="white", **look
        )
    test = "q < 0.05" if result.generalises else "q < 0.05, these images only"
    cut = f"; top {_MOST_MARKED} only" if len(beats) > _MOST_MARKED else ""
    return f"Better than each ○ on its line ({test}{cut})" if beats else ""


def _colours(labels: pd.Series) -> dict[str, Any]:
    names = sorted(set(labels))
    return dict(
        zip(
            names,
            sns.color_palette("colorblind" if len(names) <= 10 else "husl", len(names)),
            strict=True,
        )
    )


def _key(ax: Axes, colours: dict[str, Any], **place: Any) -> None:
    if any(colours):
        handles = [
            Line2D([], [], marker="o", markersize=4, linestyle="", color=c)
            for c in colours.values()
        ]
        ax.legend(
            handles,
            list(colours),
            frameon=False,
            handletextpad=0.1,
            ncols=ceil(len(colours) / 6),
            **place,
        )


def _images(result: Result, ax: Axes) -> None:
    images = result.images.sort_values("rt")
    colours, rank = _colours(images["label"]), np.arange(1, len(images) + 1)
    rt, sem = 1000 * images["rt"].to_numpy(), 1000 * images["sem"].to_numpy()
    each = [colours[label] for label in images["label"]]
    ax.vlines(rank, rt - sem, rt + sem, colors=each, alpha=0.45, linewidth=0.9)
    ax.scatter(rank, rt, c=each, s=12, linewidth=0, zorder=3)
    ax.set(xlabel="Images, from fastest to slowest", ylabel="Mean RT ± SEM (ms)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    _key(ax, colours, loc="upper left")


def _predictions(result: Result, ax: Axes, model: str | None, legend: bool = True) -> None:
    model = ranked(result)[0] if model is None else model
    if model not in result.scores.index:
        raise InputError(
            f"This result has no model {model!r}, only {some(result.scores.index, 20)}."
        )
    predicted = mean_predictions(result, model)
    images, r = result.images, result.scores.loc[model, "r"]
    colours = _colours(images["label"])
    if pd.isna(r):
        ax.text(
            0.5, 0.5, textwrap.fill(result.scores.loc[model, "note"], 24), ha="center", va="center"
        )
        ax.set(xticks=[], yticks=[])
    else:
        each = [colours[label] for label in images["label"]]
        line = {"color": _INK, "linewidth": 1}
        sns.regplot(
            x=predicted, y=1000 * images["rt"], ax=ax, ci=None, scatter=False, line_kws=line
        )
        ax.scatter(predicted, 1000 * images["rt"], c=each, s=10, alpha=0.7, linewidth=0)
        if legend and len(colours) in range(2, 7):
            _key(ax, colours, loc="best", fontsize="small")
    score = "no score" if pd.isna(r) else f"mean r per participant {r:z.2f}"
    ax.set_title(f"{textwrap.fill(model, 30)}\n{score}", loc="left", size="medium")
    ax.set_xlabel(_UNITS[result.rule] if model in result.evidence else "Model RT, as given")
    ax.set_ylabel("Mean RT of participants (ms)")


def _readouts(result: Result, ax: Axes) -> None:
    readouts = result.readouts.dropna(subset="accuracy")
    if readouts.empty:
        raise InputError("There is no accuracy to draw: no model came as Evidence with labels.")
    models = [model for model in ranked(result) if model in set(readouts["model"])]
    colours = sns.color_palette("colorblind", 5)
    handles = []
    for index, model in enumerate(models):
        rows = readouts[readouts["model"] == model]
        # Colour repeats every five models, so marker and line tell those apart.
        marker, line = "os^Dv"[index // 5 % 5], ("-", "--", ":", "-.")[index // 5 % 4]
        handles += ax.plot(
            rows["step"], rows["accuracy"], marker=marker, linestyle=line, color=colours[index % 5]
        )
    chances = {1 / len(result.evidence[model].classes or ()) for model in models}
    for chance in chances:
        line_at_chance = ax.axhline(chance, color=_GREY, linewidth=0.8, linestyle=(0, (6, 4)))
    ax.set(xlabel="Readout (layer or time step)", ylabel="Balanced accuracy")
    ax.set_ylim(top=1.01)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(
        [*handles, line_at_chance],
        [*(textwrap.fill(m, 40) for m in models), "Chance"],
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        handlelength=3,
    )


_DRAWINGS: dict[str, Callable[..., None]] = {
    "scores": _scores,
    "images": _images,
    "predictions": _predictions,
    "readouts": _readouts,
}
