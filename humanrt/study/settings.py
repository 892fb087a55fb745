"""study.toml."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from ..errors import InputError
from ..toml import Settings, read_toml
from .images import GREY, Colour, as_colour
from .trialfiles.layout import Layout, Names

FORMAT = 1


def _colour(value: object) -> Colour:
    try:
        return as_colour(value)
    except InputError as error:
        raise ValueError(str(error).removeprefix("background ").rpartition(", not")[0]) from error


Background = Annotated[Colour, BeforeValidator(_colour)]
Seconds = Annotated[float, Field(gt=0, le=60)]


class Exclusions(Settings):
    """What the researcher chose to leave out."""

    participants: Names = []
    images: Names = []
    rt_below: Seconds | None = None
    rt_above: Seconds | None = None

    @model_validator(mode="after")
    def _leaves_some(self) -> Self:
        if self.rt_below and self.rt_above and self.rt_below >= self.rt_above:
            raise ValueError("rt_below must be less than rt_above, or no trial would be left")
        return self


class StudySettings(Layout):
    format: int = FORMAT
    background: Background = GREY
    share_images: bool = False
    responses: dict[str, str] = {}
    participant_responses: dict[str, dict[str, str]] = {}
    no_go: str | None = None
    exclude: Exclusions = Exclusions()
    protocol: dict[str, Any] | None = None  # the runner's to check


def read_settings(folder: Path) -> StudySettings:
    path = folder / "study.toml"
    given = read_toml(path) if path.exists() else {}
    if given.get("format", FORMAT) != FORMAT:
        raise InputError(
            f"{path} has format {given['format']!r}, but this humanrt reads format {FORMAT}."
        )
    return StudySettings.parse(given, path)
