"""A result in a few lines: what the terminal, the notebook and the report all open with."""

import textwrap

import pandas as pd

from ..errors import count, some
from ..study.study import count_participants
from .result import Result

MOST_PANELS = 24
_MOST_PAIRS_LISTED = 6


def as_text(result: Result) -> str:
    parts = [headline(result), ceiling_line(result), ""]
    parts += [score_table(result).rename_axis(index=None, columns=None).to_string(), ""]
    parts += [textwrap.fill(note, 100, subsequent_indent="  ") for note in notes(result)]
    return "\n".join(parts).rstrip()


def headline(result: Result) -> str:
    study = result.study
    people = count_participants(study["participants"], result.simulated)
    return f"{study['name']}: {people}, {count(study['images'], 'image')}; rule {result.rule}"


def ceiling_line(result: Result) -> str:
    if pd.isna(result.ceiling.lower):
        return "Noise ceiling: none, as the participants have too few images in common"
    lower, upper = result.ceiling
    return f"Noise ceiling: r = {lower:.3f} (lower) to {upper:.3f} (upper)"


def ranked(result: Result) -> list[str]:
    return list(result.scores["r"].sort_values(ascending=False, kind="stable").index)


def score_table(result: Result) -> pd.DataFrame:
    return formatted(result.scores.loc[ranked(result)].drop(columns="note"), empty_columns=False)


def formatted(table: pd.DataFrame, empty_columns: bool = True, tests: bool = True) -> pd.DataFrame:
    """Return the table as text: three decimals, and p values never shown as 0."""

    def column(values: pd.Series) -> pd.Series:
        if not pd.api.types.is_float_dtype(values):
            return values.astype(str)
        text = values.map("{:z.3f}".format).astype(object)
        if tests and str(values.name).partition("_")[0] in ("p", "q"):
            text[values < 0.001] = "<0.001"
        return text.where(values.notna(), "–")

    shown = [name for name in table if empty_columns or name == "r" or table[name].notna().any()]
    return pd.DataFrame({name: column(table[name]) for name in shown}, table.index)


def differences(result: Result) -> list[tuple[str, str]]:
    """Return the (better, worse) pairs at a false discovery rate of 0.05, widest first."""
    q = result.pairwise["q" if result.generalises else "q_participants"]
    pairs = result.pairwise.loc[q < 0.05, ["model_a", "model_b", "difference"]]
    pairs = pairs.sort_values("difference", key=abs, ascending=False)
    return [(a, b) if difference > 0 else (b, a) for a, b, difference in pairs.to_numpy()]


def notes(result: Result) -> list[str]:
    lines = []
    if pairs := len(result.pairwise):
        found = some((f"{a} > {b}" for a, b in differences(result)), _MOST_PAIRS_LISTED)
        lines.append(f"Differences at q < 0.05, of {count(pairs, 'pair')}: {found or 'none'}.")
    if not result.generalises:
        lines.append(
            "With threshold-paper the test over participants and images is not valid, so there are "
            "no intervals, and no p_zero, p_ceiling, p or q. Differences use the paper's test, "
            "which speaks only of the very images used."
        )
    if pd.notna(r := result.controls.loc["label only", "r"]):
        note = result.controls.loc["label only", "note"]
        lines.append(f"The label alone scores r = {r:.3f}{f' ({note})' if note else ''}.")
    for name, r, note in result.scores.query("note != ''")[["r", "note"]].itertuples():
        lines.append(f"{name} has no score: {note}." if pd.isna(r) else f"For {name}, {note}.")
    for name, rows in result.readouts.query("components == 0").groupby("model", sort=False):
        lines.append(
            f"{name} gives no evidence at {some(rows['layer'])}: all images are alike there."
        )
    used, total = result.study["trials_used"], result.study["trials"]
    left_out = "; ".join(f"{number:,} {reason}" for reason, number in result.exclusions.items())
    lines.append(
        f"Used {used:,} of {total:,} trials." + (f" Left out: {left_out}." if left_out else "")
    )
    return lines + [f"FAILED {name}: {why}" for name, why in result.failures.items()]


def mean_predictions(result: Result, model: str) -> pd.Series:
    """Return a model's RT for each image, averaged over the participants' folds."""
    rows = result.predictions[result.predictions["model"] == model]
    return rows.groupby("image")["predicted"].mean()[result.images.index]
