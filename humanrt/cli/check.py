"""`humanrt check`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from .options import Where, check_figure, parse_where, save_figure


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

    if figure:
        check_figure(figure)
    found = humanrt.check(humanrt.load_study(study).select(**parse_where(where or [])))
    print(found, flush=True)
    name = re.sub(r"[^\w.-]+", "-", found.study.name)
    save_figure(lambda: found.plot(Figure()), figure or Path(f"check-{name}.png"))
