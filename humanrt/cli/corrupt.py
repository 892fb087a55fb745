"""`humanrt corrupt`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import Images, RandomState


def corrupt(
    corruptions: Annotated[
        list[str], typer.Argument(metavar="CORRUPTION...", help="Such as fog, zigzag or spatter.")
    ],
    out: Annotated[Path, typer.Option(help="A new study folder.")],
    strength: Annotated[
        list[float] | None,
        typer.Option(
            help="0 is clean, 1 as in MNIST-C. May be repeated.", show_default="0, 0.5, 1"
        ),
    ] = None,
    data: Images = "mnist",
    per_label: Annotated[int, typer.Option(min=1, help="Digits of each class to show.")] = 3,
    training_per_label: Annotated[
        int, typer.Option(min=0, help="Others, for practice and for fitted readouts.")
    ] = 2,
    random_state: RandomState = 0,
) -> None:
    """Make graded, corrupted digits, as a study folder for `humanrt run`."""
    import humanrt

    stimuli = humanrt.corrupted_stimuli(
        out,
        corruptions,
        strengths=strength or (0, 0.5, 1),
        data=data,
        per_label=per_label,
        training_per_label=training_per_label,
        random_state=random_state,
    )
    print(f"{out}: {stimuli}")
