"""Which column holds what. Where two could be meant, the user is asked."""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from ...errors import InputError, closest, some
from ..images import IMAGE_SUFFIXES
from ..tables import MISSING, all_text, as_numbers, is_missing, map_text
from ..trials import COLUMNS, TRUTH
from .conventions import (
    ANY_PARTICIPANT,
    OWN,
    PLAIN,
    PROGRAMS,
    RUNNER,
    Convention,
    beside,
    fits,
    named,
)
from .layout import Columns

_ANY_IMAGE = r"(image|img|stimulus|stim|picture|pic)[ _.]?(name|file|filename|path|id)?"
_ALL_NAMES = "|".join(
    [ANY_PARTICIPANT, _ANY_IMAGE, PLAIN.rt, PLAIN.correct]
    + [names for program in PROGRAMS for names in (program.signature, program.rt)]
)


def is_known(given: Columns) -> Callable[[str], bool]:
    """Return a test for the names that show a line to be the header."""
    theirs = {name.lower() for _, names in given for name in names or ()}
    return lambda name: name in theirs or (not name[0].isdigit() and fits(name, _ALL_NAMES))


def recognise(table: pd.DataFrame) -> Convention:
    if named(table, RUNNER.signature):
        return RUNNER
    if all(named(table, name) for name in COLUMNS):
        is_whole = not is_missing(table[named(table, "image")[0]]).any()
        return OWN if is_whole else program_of(table) or OWN
    return program_of(table) or PLAIN


def program_of(table: pd.DataFrame) -> Convention | None:
    return next((program for program in PROGRAMS if named(table, program.signature)), None)


def is_image_file(column: pd.Series) -> pd.Series:
    return map_text(column, lambda text: text.lower().endswith(IMAGE_SUFFIXES), bool)


def _has_images(column: pd.Series) -> bool:
    text = all_text(column)
    return any(f"{suffix}\n" in text for suffix in IMAGE_SUFFIXES)


def first_of_list(column: pd.Series) -> pd.Series:
    """PsychoPy writes `[0.53, 0.81]` or `['z']` when it stores every key. The first one counts."""

    def first(text: str) -> str:
        if not text.startswith("[") or not text.endswith("]"):
            return text
        return re.split(r",\s|,(?=['\"]|\d+\.)", text[1:-1])[0].strip(" '\"")

    return map_text(column, first) if "[" in all_text(column) else column


def find_column(table: pd.DataFrame, name: str, source: Path) -> str | None:
    """Find a column that the user named: as spelled, or else in any letter case."""
    if name in table:
        return name
    found = [other for other in table if other.lower() == name.lower()]
    if len(found) > 1:
        raise InputError(f"{source} has the columns {some(found)}. Spell {name} as one of them.")
    return found[0] if found else None


def no_column(table: pd.DataFrame, name: str, source: Path) -> InputError:
    return InputError(
        f"{source} has no column {name}. It has {some(table, 40)}.{closest(name, table)}"
    )


class Chooser:
    """Finds each role's columns in one file."""

    def __init__(self, source: Path, convention: Convention, given: Columns) -> None:
        self.source, self.convention, self.given = source, convention, given

    def participant(self, table: pd.DataFrame) -> list[str]:
        def filled(pattern: str) -> list[str]:
            return [name for name in named(table, pattern) if (table[name] != "").any()]

        usual = self.convention.participant
        return self._choose(table, "participant", lambda: filled(usual) or filled(ANY_PARTICIPANT))

    def image(self, table: pd.DataFrame) -> list[str]:
        def candidates() -> list[str]:
            usual = named(table, self.convention.image)
            if usual and (self.convention in (OWN, RUNNER) or _has_images(table[usual[0]])):
                return usual
            files = [name for name in table if _has_images(table[name])]
            return _varying(table, files) or named(table, "image") or named(table, _ANY_IMAGE)

        return self._choose(table, "image", candidates, required=True)

    def rt(self, table: pd.DataFrame) -> list[str]:
        def candidates() -> list[str]:
            found = named(table, self.convention.rt) or named(table, PLAIN.rt)
            if len(found) < 2:
                return found
            answered = [n for n in found if (as_numbers(first_of_list(table[n])) > 0).any()]
            return _varying(table, answered) or found

        return self._choose(table, "rt", candidates, required=True)

    def response(self, table: pd.DataFrame, rts: list[str]) -> list[str]:
        """Responses are seldom needed, so an unclear column is left for whoever needs it."""
        found = named(table, beside(self.convention.response, rts))
        found = [name for name in found if not name.lower().startswith(("correct", "expected"))]
        found = [name for name in found if fits(name, "response")] or found
        clear = len(found) <= len(rts)
        return self._choose(table, "response", lambda: found if clear else [], most=len(rts))

    def correct(self, table: pd.DataFrame, rts: list[str]) -> list[str]:
        def candidates() -> list[str]:
            found = named(table, beside(self.convention.correct, rts))
            if self.convention is OWN:
                return found
            # Otherwise it holds the right answer, or a running average.
            flags = {*TRUTH, *MISSING}
            values = {name: {text.lower() for text in table[name].unique()} for name in found}
            return [name for name in found if values[name] <= flags and values[name] & set(TRUTH)]

        return self._choose(table, "correct", candidates, most=len(rts))

    def _choose(
        self,
        table: pd.DataFrame,
        role: str,
        candidates: Callable[[], list[str]],
        *,
        required: bool = False,
        most: int = 1,
    ) -> list[str]:
        names = getattr(self.given, role)
        if names is not None and (names or not required):
            found = [name for n in names if (name := find_column(table, n, self.source))]
            if names and not found:
                raise no_column(table, names[0], self.source)
            return found
        distinct: list[str] = []
        for name in candidates():
            if not any(table[name].equals(table[other]) for other in distinct):
                distinct.append(name)
        if len(distinct) > most:
            raise InputError(
                f"In {self.source}, {role} could be any of the columns {some(distinct, 20)}. "
                f'Say which: {role} = "{distinct[0]}", {HOW_TO_NAME}. '
                "If each block has a column of its own, give a list."
            )
        if required and not distinct:
            raise InputError(
                f"{self.source} has no column {role}, nor any that is usual for it. It has "
                f'{some(table, 40)}. Say which it is: {role} = "...", {HOW_TO_NAME}.'
            )
        return distinct


HOW_TO_NAME = "under [columns] in study.toml, or as a keyword of read_trials"


def _varying(table: pd.DataFrame, names: list[str]) -> list[str]:
    """Pass over a column with one value, such as a mask's file name, if another has more."""
    varying = [name for name in names if table[name][~is_missing(table[name])].nunique() > 1]
    return varying or names


def merge(table: pd.DataFrame, names: list[str], source: Path, is_rt: bool = False) -> pd.Series:
    """Return the one cell that each row fills among these columns."""
    merged = table[names[0]]
    if len(names) == 1:
        return merged

    def filled(column: pd.Series) -> pd.Series:
        cells = first_of_list(column)
        return ~is_missing(cells) & ~(is_rt & (as_numbers(cells) <= 0))

    for name in names[1:]:
        new = filled(table[name])
        for place in table.index[new & filled(merged) & (table[name] != merged)]:
            raise InputError(
                f"{source}, {table.index.name} {place}, fills more than one of {some(names)}. "
                "In a list of columns, each row must fill only one."
            )
        merged = merged.mask(new, table[name])
    return merged.rename(" or ".join(names))
