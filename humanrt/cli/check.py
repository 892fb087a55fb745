"""`humanrt check`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .compare import Where, parse_where

_FORMATS = (".png", ".pdf", ".svg")


def check(
    study: Annotated[str, typer.Argument(help="A study folder, or delorme2004.")],
    where: Where = None,
    figure: Annotated[
        Path | None,
        typer.Option(help="Where to draw: .png, .pdf or .svg.", show_default="check-STUDY.png"),
    ] = None,
) -> None:
    """Look at the human data before modelling it. This excludes nobody."""
    from matplotlib.figure import Figure

    import humanrt

    from ..report.figures import style

    if figure and figure.suffix.lower() not in _FORMATS:
        raise InputError(f"--figure must end in {', '.join(_FORMATS)}, not {figure}.")
    found = humanrt.check(humanrt.load_study(study).select(**parse_where(where or [])))
    print(found, flush=True)
    name = re.sub(r"[^\w.-]+", "-", found.study.name)
    path = figure.expanduser() if figure else Path(f"check-{name}.png")
    path.parent.mkdir(parents=True, exist_ok=True)
    with style():
        found.plot(Figure()).savefig(path, dpi=150)
    print(f"\nFigure: {path}")
