"""How each program names its columns, and which of its rows are trials."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from ..tables import as_numbers, is_missing

# `humanrt run` gives the version of its format in this column.
RUNNER_COLUMN = "humanrt_run"
RUN_FORMAT = 1

PRACTICE_FLAG = "(is_?)?practi[cs]e"
YES = r"1([.,]0)?|true|yes|y"

Rows = Callable[[pd.DataFrame, list[str]], "pd.Series | bool"]


def named(table: pd.DataFrame, pattern: str) -> list[str]:
    return [name for name in table if fits(name, pattern)]


def fits(name: str, pattern: str) -> bool:
    """Match a whole name in any letter case, ignoring the " #2" that marks a repeated one."""
    return bool(pattern and re.fullmatch(rf"(?:{pattern})(?: #\d+)?", name, re.IGNORECASE))


def beside(pattern: str, rts: list[str]) -> str:
    """Fill `{}` with what is particular to these RT columns: `key_resp` for `key_resp.rt`."""
    parts = (re.sub(r"(?i)^response_time|\.rt(\[.+\])?$", "", name) for name in rts)
    return pattern.replace("{}", f"(?:{'|'.join(map(re.escape, parts))})")


def _has(table: pd.DataFrame, columns: str, values: str) -> pd.Series:
    cells = (table[name].str.fullmatch(values, case=False) for name in named(table, columns))
    return sum(cells, pd.Series(0, table.index)) > 0


def is_practice(table: pd.DataFrame) -> pd.Series:
    return _has(table, PRACTICE_FLAG, YES)


def _psychopy_ran(table: pd.DataFrame, rts: list[str]) -> pd.Series:
    """A miss leaves the RT empty, as do other routines' rows and a trial that was cut short."""
    ran = (table[[*rts, *named(table, beside(r"{}\.(keys|corr)", rts))]] != "").any(axis=1)
    if not (loops := named(table, r".+\.thisn")):
        return ran | (not any(fits(name, r".+\.rt") for name in rts))
    place = pd.util.hash_pandas_object(table[loops] != "", index=False)
    return ran | place.isin(place[ran])


def _eprime_ran(table: pd.DataFrame, rts: list[str]) -> pd.Series:
    """A miss has an RT of 0. An object that did not run has none."""
    return ~table[rts].apply(is_missing).all(axis=1)


def _ran_to_the_deadline(table: pd.DataFrame, rts: list[str]) -> pd.Series:
    """Find rows that have the time limit for an RT: they are the slowest, and have no response."""
    silent, rt = _has(table, "response", "none|n/?a|nan|null"), as_numbers(table[rts[0]])
    return silent & (rt[silent & (rt > 0)].min() >= 0.99 * rt[~silent].max())


def _gorilla_timed_out(table: pd.DataFrame, _: list[str]) -> pd.Series:
    return _has(table, "timed out", YES) | _has(table, "response type", "timedout")


def _gorilla_answer(table: pd.DataFrame, rts: list[str]) -> pd.Series:
    answer = _has(table, "(zone|response) type", "response.*") | _gorilla_timed_out(table, rts)
    again = (as_numbers(table[name]) > 1 for name in named(table, "attempt"))
    return answer & ~sum(again, pd.Series(0, table.index)).astype(bool)


@dataclass(frozen=True)
class Convention:
    """Column names are regular expressions, with `{}` as in `beside`.

    Attributes
    ----------
    signature : a column that only this program writes.
    is_trial, timed_out : given the table and its RT columns, which rows are so.
    kinds : columns that tell one kind of trial from another, such as practice from test.
    mixed_rows : whether instructions, fixations and the like have rows with an RT.
    """

    software: str
    signature: str
    rt: str
    unit: str
    participant: str = ""
    image: str = "image"
    response: str = "response"
    correct: str = "correct"
    is_trial: Rows = lambda table, rts: True
    timed_out: Rows = lambda table, rts: False
    kinds: str = ""
    mixed_rows: bool = False


ANY_PARTICIPANT = (
    r"(participant|subject|subj|sub|observer|ppt?)[ _.-]?(id|nr|no|num|number|code)?|pid"
    r"|(worker|prolific)_?p?id"
)
_ANY_CORRECT = r"(is[ _]?)?correct|acc|accuracy"

PLAIN = Convention(
    "a plain table",
    signature="",
    rt=r"(rt|(response|reaction)[ _.]?time|latency)([ _.]*[(\[]?(m?s|m?sec|seconds)[)\]]?)?",
    unit="",
    participant=ANY_PARTICIPANT,
    response=r"(.+_)?response|resp|key|key_?press|button|choice",
    correct=_ANY_CORRECT,
    timed_out=_ran_to_the_deadline,
)
OWN = Convention("humanrt's columns", signature="", rt="rt", unit="s", participant="participant")
RUNNER = Convention(
    "humanrt run",
    signature=RUNNER_COLUMN,
    rt="rt",
    unit="s",
    participant="participant",
)
PROGRAMS = (
    Convention(
        "PsychoPy",
        signature=r"psychopyversion|.+\.thisn|.+\.keys",
        rt=r".+\.rt",
        unit="s",
        participant="participant",
        response=r"{}\.keys",
        correct=r"{}\.corr",
        is_trial=_psychopy_ran,
        kinds=r".+\.thisn",
    ),
    Convention(
        "jsPsych",
        signature="time_elapsed|internal_node_id",
        rt="rt",
        unit="ms",
        image="stimulus",
        response="response|key_press|button_pressed",
        kinds="trial_type|task|phase|test_part",
        mixed_rows=True,
    ),
    Convention(
        "OpenSesame",
        signature="opensesame_version|avg_rt|average_response_time|count_logger|subject_parity",
        rt=r"response_time(_.+)?",
        unit="ms",
        participant="subject_nr",
        response="response{}",
        correct="correct{}",
        timed_out=lambda table, rts: _has(table, beside("response{}", rts), "none"),
    ),
    Convention(
        "Gorilla",
        signature="participant (private|public) id",
        rt="reaction time",
        unit="ms",
        participant="participant private id",  # the public one may be BLINDED for all
        is_trial=_gorilla_answer,
        timed_out=_gorilla_timed_out,
        kinds="display|screen name|screen",
        mixed_rows=True,
    ),
    Convention(
        "E-Prime",
        signature=r"experimentname|procedure(\[.+\])?|.+\.(rttime|resp|cresp|onsettime)",
        rt=r".+\.rt(\[.+\])?",
        unit="ms",
        participant="subject",
        response=r"{}\.resp(\[.+\])?",
        correct=r"{}\.acc(\[.+\])?",  # a column called "correct" holds the right answer
        is_trial=_eprime_ran,
        kinds=r"procedure(\[.+\])?",
    ),
    Convention(
        "BIDS",
        signature="stim_file",
        rt="response_time",
        unit="s",
        image="stim_file",
        response=f"{PLAIN.response}|button_pushed",
        correct=_ANY_CORRECT,
        is_trial=lambda table, rts: ~_has(table, "(trial|stim)_type", "n/a"),
        mixed_rows=True,
    ),
)
