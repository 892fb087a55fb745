"""`humanrt check`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from .options import (
    Cap,
    Floor,
    Where,
    adjusted,
    check_figure,
    parse_preparation,
    parse_where,
    save_figure,
)


def check(
    study: Annotated[str, typer.Argument(help="A study folder, or delorme2004.")],
    where: Where = None,
    floor: Floor = None,
    cap: Cap = None,
    figure: Annotated[
        Path | None,
        typer.Option(help="Where to draw: .png, .pdf or .svg.", show_default="check-STUDY.png"),
    ] = None,
) -> None:
    """Look at the human data before modelling it. This excludes nobody."""
    from matplotlib.figure import Figure

    import humanrt

    if figure:
        check_figure(figure)
    selection, preparation = parse_where(where or []), parse_preparation(floor=floor, cap=cap)
    found = humanrt.check(adjusted(humanrt.load_study(study), selection, preparation))
    print(found, flush=True)
    name = re.sub(r"[^\w.-]+", "-", found.study.name)
    save_figure(lambda: found.plot(Figure()), figure or Path(f"check-{name}.png"))
