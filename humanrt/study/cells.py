"""From trials to a participant × image table of mean RTs, with every exclusion counted."""

from dataclasses import dataclass

import pandas as pd

from ..errors import InputError, check_limit, count, some
from .extremes import upper_limits
from .mistakes import refuse_mistakes
from .study import Study

# The jackknife leaves out one of each, and still needs a correlation and a ceiling.
MIN_PARTICIPANTS = 3
MIN_IMAGES = 5
MOST_CELLS = 50_000_000


@dataclass(frozen=True)
class Cells:
    """Mean correct RTs.

    Attributes
    ----------
    rt : participant × image, in seconds, NaN where there is no correct response.
    items : for each image, an integer that it shares with its copies and its group.
    exclusions : the number of trials left out, by reason.
    trials : those that went in, with their RTs as capped.
    n_capped : how many of them were capped.
    dropped : the participants who had too few usable RTs.
    """

    rt: pd.DataFrame
    items: pd.Series
    exclusions: dict[str, int]
    trials: pd.DataFrame
    n_capped: int
    dropped: list[str]


def sort_trials(study: Study, *, errors: bool = False) -> tuple[pd.Series, dict[str, int]]:
    """Return which trials can be scored, and the number of the others by reason.

    With `errors`, wrong and missing responses stay, since accuracy counts them.
    """
    trials = study.trials
    responded = trials["rt"].notna()
    chosen = study.excluded
    reasons = {
        "from excluded participants": trials["participant"].isin(chosen.participants),
        f"of excluded images ({some(chosen.images, 50)})": trials["image"].isin(chosen.images),
        "shown a training image": trials["image"].isin(_training_images(study)),
    }
    if not errors:
        reasons["rightly made no response (no-go)"] = ~responded & trials["correct"]
        reasons["no response"] = ~responded
        reasons["wrong response"] = ~trials["correct"]
    if fastest := max(chosen.rt_below or 0, study.preparation.floor or 0):
        reasons[f"faster than {fastest:g} s"] = trials["rt"] < fastest
    if chosen.rt_above:
        reasons[f"slower than {chosen.rt_above:g} s"] = trials["rt"] > chosen.rt_above
    exclusions = {"not selected": study.n_unselected}
    keep = pd.Series(True, trials.index)
    for reason, applies in reasons.items():
        exclusions[reason] = int((keep & applies).sum())
        keep &= ~applies
    return keep, {reason: number for reason, number in exclusions.items() if number}


def mean_accuracy(study: Study) -> tuple[pd.DataFrame, pd.Series]:
    """Return the share of correct trials, participant × image, and the images' items."""
    used = study.trials[sort_trials(study, errors=True)[0]]
    accuracy = used.groupby(["participant", "image"])["correct"].mean().unstack()
    return accuracy, _items(study, accuracy.columns)


def mean_rts(study: Study) -> Cells:
    trials, chosen = study.trials, study.excluded
    keep, exclusions = sort_trials(study)
    # The floor would hide someone whose RTs are in too large a unit.
    refuse_mistakes(study, trials[sort_trials(study.prepare(floor=None))[0]])
    used = trials[keep]
    cells = used["participant"].nunique() * used["image"].nunique()
    check_limit(cells, MOST_CELLS, "pairs of a participant and an image to score")
    limits = upper_limits(used, study.preparation.cap)
    capped = used["rt"] > limits
    used = used.assign(rt=used["rt"].mask(capped, limits))
    rt = used.groupby(["participant", "image"])["rt"].mean().unstack()
    items = _items(study, rt.columns)

    n_items = rt.notna().T.groupby(items).any().sum()
    usable = (n_items >= MIN_IMAGES) & (rt.max(axis=1) - rt.min(axis=1) > 1e-9)
    dropped = sorted({*trials["participant"].unique()} - {*rt.index[usable], *chosen.participants})
    if items.nunique() < MIN_IMAGES:
        raise InputError(
            f"Scoring needs correct responses to at least {MIN_IMAGES} images (copies and groups "
            f"count as one), but {study.name} has them for {items.nunique()}."
        )
    why = f"correct responses to fewer than {MIN_IMAGES} images, or one RT for all"
    if usable.sum() < MIN_PARTICIPANTS:
        raise InputError(
            f"Scoring needs at least {MIN_PARTICIPANTS} participants, but {study.name} has "
            f"{usable.sum()}{' after exclusions' * bool(chosen.participants)}."
            + (f" {count(len(dropped), 'other')} ({some(dropped)}) had {why}." if dropped else "")
        )
    rt = rt[usable].dropna(axis="columns", how="all")
    scored = used["participant"].isin(rt.index)
    if dropped:
        exclusions[f"from {count(len(dropped), 'participant')} who had {why}"] = int(
            (~scored).sum()
        )
    return Cells(
        rt, items[rt.columns], exclusions, used[scored], int(capped[scored].sum()), dropped
    )


def shown_images(study: Study) -> pd.Index:
    """Return the images of the selected trials, less the excluded ones."""
    return pd.Index(study.trials["image"].unique()).difference(study.excluded.images)


def _training_images(study: Study) -> pd.Index:
    if study.stimuli is None:
        return pd.Index([])
    return study.stimuli.table.index[study.stimuli.table["role"] == "training"]


def _items(study: Study, images: pd.Index) -> pd.Series:
    if study.stimuli is None:
        return pd.Series(range(len(images)), images)
    return study.stimuli.families(images)
