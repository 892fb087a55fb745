"""Options that several commands share, and the saving that they ask for."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIGURE_FORMATS = (".png", ".pdf", ".svg")

Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result in --out.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:1 or mps.")]
Images = Annotated[
    str, typer.Option(help="mnist, fashion-mnist, or a folder of class folders or of idx files.")
]
RandomState = Annotated[int, typer.Option(min=0, help="Fixes everything that is drawn at random.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE", help="Keep only these trials. May be repeated."),
]


def parse_where(conditions: list[str]) -> dict[str, list[str]]:
    selection = defaultdict(list)
    for condition in conditions:
        column, equals, value = condition.partition("=")
        if not equals or not column.strip():
            raise InputError(
                f"--where takes COLUMN=VALUE, as in --where condition=noise, not {condition!r}."
            )
        selection[column.strip()].append(value.strip())
    return selection


def check_figure(path: Path) -> None:
    if path.suffix.lower() not in _FIGURE_FORMATS:
        raise InputError(f"--figure must end in {', '.join(_FIGURE_FORMATS)}, not {path}.")


def save_figure(draw: Callable[[], "Figure"], path: Path) -> None:
    from ..output.look import style

    path = path.expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    with style():
        draw().savefig(path, dpi=150)
    print(f"\nFigure: {path}")


def save_and_print(
    found: object, save: Callable[[Path], Path], out: Path | None, what: str
) -> None:
    try:
        saved = out and save(out)
    finally:  # neither a closed pipe nor a full disk may lose the result
        print(found, flush=True)
    if saved:
        print(f"\n{what}: {saved}")
