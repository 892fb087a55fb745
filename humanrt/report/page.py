"""report.html: one page that needs no other file and no network."""

import base64
import io
from collections.abc import Mapping
from functools import cache

import jinja2
import pandas as pd

from ..errors import InputError
from ..output.tables import formatted
from ..study.images import fit_image
from . import anonymous, summary
from .result import SIMULATED, Result

_N_EXTREMES = 5
_THUMBNAIL = (120, 120)

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_summary(result: Result) -> str:
    return _TEMPLATES.get_template("summary.html").render(_opening(result))


def render_page(result: Result, figures: Mapping[str, bytes], show_images: bool | None) -> str:
    """Return the page, given each figure as a PNG."""
    stimuli = result.stimuli
    has_files = stimuli is not None and stimuli.folder is not None and stimuli.folder.is_dir()
    if show_images and not has_files:
        raise InputError("show_images needs the image files, and this result has none.")
    if show_images is None:
        show_images = has_files and stimuli is not None and stimuli.shareable

    @cache
    def thumbnail(image: str) -> str:
        if not show_images or stimuli is None:
            return ""
        file = io.BytesIO()
        fit_image(stimuli.load(image), _THUMBNAIL, stimuli.background).save(
            file, "JPEG", quality=85
        )
        return _embed(file.getvalue(), "jpeg")

    models = summary.ranked(result)
    people = SIMULATED.capitalize() if result.simulated else "People"
    rts = [(people, result.images["rt"])] + [
        (model, summary.mean_predictions(result, model))
        for model in models
        if pd.notna(result.scores.loc[model, "r"])
    ]
    within = pd.concat(
        [
            result.within_label.loc[models],
            pd.DataFrame(
                [result.study["ceiling_within_label"]], ["Noise ceiling (lower)"], dtype=float
            ),
        ]
    ).rename_axis("model")
    readouts = result.readouts.assign(flops=result.readouts["flops"].astype(float) / 1e9)
    if "penalty" in readouts:  # it spans too many powers of ten for three decimals
        readouts["penalty"] = readouts["penalty"].map("{:.2g}".format).replace("nan", "–")
    return _TEMPLATES.get_template("report.html").render(
        _opening(result),
        figures={name: _embed(png, "png") for name, png in figures.items()},
        pairwise=formatted(result.pairwise, empty_columns=False),
        rules=formatted(result.rules.loc[models]),
        within_label=formatted(within, tests=False),
        controls=formatted(result.controls, empty_columns=False),
        **{
            name: formatted(
                table.sort_values("r", ascending=False, kind="stable") if "r" in table else table,
                empty_columns=False,
            )
            for name, table in result.tables.items()
            if name in ("against_controls", "beyond_label", "errors", "error_pairwise")
        },
        ceiling_of_errors=summary.ceiling_line(result.error_ceiling),
        category=summary.category_line(result),
        mostly_category=summary.is_mostly_category(result),
        readouts=formatted(readouts.rename(columns={"flops": "GFLOP"}), empty_columns=False),
        extremes=[(name, *_extremes(rt)) for name, rt in rts],
        exclusions=anonymous.exclusions(result),
        thumbnail=thumbnail,
        most_panels=summary.MOST_PANELS,
        names_only=has_files and not show_images,
    )


def _opening(result: Result) -> dict[str, object]:
    return {
        "result": result,
        "headline": summary.headline(result),
        "ceiling": summary.ceiling_line(result.ceiling),
        "scores": summary.score_table(result),
        "notes": summary.notes(result),
    }


def _extremes(rt: pd.Series) -> tuple[list[str], list[str]]:
    n, order = min(_N_EXTREMES, len(rt) // 2), list(rt.sort_values(kind="stable").index)
    return order[:n], order[::-1][:n]


def _embed(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
