"""`humanrt compare` and `humanrt demo`."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .options import Device, Overwrite, RandomState, Where, parse_where, save_and_print


def compare(
    models: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL...",
            help='NAME, NAME.random, NAME@FILE, NAME~VIEW, NAME+NAME or "convnext_*". '
            "See `humanrt models`.",
        ),
    ],
    data: Annotated[
        str, typer.Option(help="delorme2004 (public), demo (simulated), or a study folder.")
    ] = "delorme2004",
    out: Annotated[
        Path | None, typer.Option(help="Save tables, figures and report.html here.")
    ] = None,
    rule: Annotated[
        str,
        typer.Option(
            help="The headline: threshold, threshold-paper, area, distance, learned or stop."
        ),
    ] = "threshold",
    where: Where = None,
    seeds: Annotated[
        int,
        typer.Option(min=1, help="How often to fit each readout. Fewer make r noisier and lower."),
    ] = 10,
    random_state: RandomState = 0,
    device: Device = "auto",
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the models on this Dask cluster.")
    ] = None,
    cache: Annotated[bool, typer.Option(help="Reuse and keep each model's read-out.")] = True,
    overwrite: Overwrite = False,
    show_images: Annotated[
        bool,
        typer.Option(
            "--show-images", help="Put thumbnails in the report, whoever owns the images."
        ),
    ] = False,
) -> None:
    """Score networks against human reaction times."""
    import humanrt

    from ..report.store import DESTINATION
    from ..sweep import connect

    selection = parse_where(where or [])
    if out is not None:
        DESTINATION.check(out.expanduser(), overwrite)
    study = humanrt.load_study(data).select(**selection) if selection else data
    with connect(scheduler) as executor:
        result = humanrt.compare(
            models,
            study,
            rule=rule,
            seeds=seeds,
            random_state=random_state,
            device=device,
            executor=executor,
            cache=cache,
        )
    save = partial(result.save, overwrite=overwrite, show_images=show_images or None)
    save_and_print(result, save, out, "Report")
    if result.failures:
        raise InputError(
            f"{', '.join(result.failures)} failed. The other models' results were kept."
        )


def demo(
    out: Annotated[
        Path | None,
        typer.Option(help="Where to save the result.", show_default="a new folder, humanrt-demo"),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Simulate 20 participants from resnet18, and recover it from among three networks."""
    from ..simulate import DEMO_MODELS

    if out is None:
        folders = (Path("humanrt-demo" if n == 1 else f"humanrt-demo-{n}") for n in count(1))
        out = next(folder for folder in folders if overwrite or not folder.exists())
    typer.echo(
        f"Simulating participants from {DEMO_MODELS[0]}, then comparing networks with them.",
        err=True,
    )
    compare(list(DEMO_MODELS), data="demo", out=out, overwrite=overwrite)
