"""Errors as well as RTs: do models doubt the images that people get wrong?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from ..decisions.entropy import balance, correctness, log_entropy, log_odds
from ..decisions.stopping import at_step, spread_thresholds, stopping_step
from ..evidence import Evidence
from ..scoring.correlation import ceilings, model_r, pseudo_values
from ..scoring.labels import label_only
from ..scoring.people import People, mean_of_defined
from ..study import Study
from ..study.cells import MIN_PARTICIPANTS, mean_accuracy
from .contrasts import pairwise_table, score_table
from .controls import beyond_labels, ceiling_beyond_labels
from .predict import image_labels, rows_of, study_names
from .result import Ceiling


def score_errors(
    evidence: Mapping[str, Evidence], study: Study, participants: pd.Index, random_state: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a `Result`'s fields on errors, and the facts behind them.

    A model's evidence for an image is the probability of its label, averaged over steps and seeds.
    Nothing is fitted. The images are those that people saw and that every model has.
    """
    labelled = {name: model for name, model in evidence.items() if model.labels is not None}
    if not labelled:
        return {}, {"note": "no model came as Evidence with labels"}
    accuracy, items = mean_accuracy(study)
    accuracy = accuracy.loc[participants].dropna(axis="columns", how="all")
    for name, model in labelled.items():
        accuracy = accuracy.loc[:, accuracy.columns.isin(study_names(name, model.images, study))]
    images, probability = list(accuracy.columns), {}
    for name, model in labelled.items():
        each = expit(log_odds(model.logits, np.asarray(model.targets))).mean(axis=(0, 2))
        probability[name] = pd.Series(each[rows_of(name, model, study, images)], images)
    labels = image_labels(study, list(labelled.values()), images)
    by_image = pd.DataFrame({"label": labels, "accuracy": accuracy.mean()}).rename_axis("image")
    rows = {name: by_image.assign(probability=each) for name, each in probability.items()}
    fields: dict[str, Any] = {"error_images": pd.concat(rows, names=["model"]).reset_index()}
    facts = {"accuracy": float(by_image.groupby("label")["accuracy"].mean().mean())}

    erring = accuracy[accuracy.max(axis=1) > accuracy.min(axis=1)].dropna(axis="columns", how="all")
    if len(erring) < MIN_PARTICIPANTS:
        return fields, facts | {"note": f"fewer than {MIN_PARTICIPANTS} participants made any"}
    people = People(erring.to_numpy(), items[erring.columns].to_numpy())
    labels = labels[erring.columns]
    predicted = {name: each[erring.columns].to_numpy() for name, each in probability.items()}
    r = pd.DataFrame({name: model_r(x, people.rt) for name, x in predicted.items()})
    tables = {name: pseudo_values(predicted[name], people) for name in r.dropna(axis="columns")}
    within = beyond_labels(predicted, labels, people, tested=False)["r"]
    fields["errors"] = score_table(r, tables, people).assign(beyond_label=within.astype(float))
    fields["error_pairwise"] = pairwise_table(r, tables, random_state)
    fields["error_ceiling"] = Ceiling(*mean_of_defined(ceilings(people)).tolist())
    by_label = model_r(label_only(pd.factorize(labels)[0], people), people.rt).mean()
    return fields, facts | {
        "note": "",
        "participants": len(erring),
        "images": erring.shape[1],
        "label_only": float(by_label) if labels.nunique() > 1 and pd.notna(by_label) else None,
        "ceiling_beyond_label": ceiling_beyond_labels(labels, people),
    }


def speed_accuracy(evidence: Mapping[str, Evidence], readouts: pd.DataFrame) -> pd.DataFrame:
    """Return each model's mean steps, FLOPs and balanced accuracy at a range of thresholds."""
    rows = []
    for name, model in evidence.items():
        if (targets := model.targets) is None:
            continue
        entropy, right = log_entropy(model.logits), correctness(model.logits, targets)
        flops = readouts.loc[readouts["model"] == name, "flops"].to_numpy(float)
        weights = balance(targets)
        for threshold in spread_thresholds(entropy):
            step = stopping_step(entropy, threshold)
            accuracy = at_step(right, step).mean(axis=0) @ weights
            rows.append([name, np.exp(threshold), step.mean() + 1, flops[step].mean(), accuracy])
    return pd.DataFrame(rows, columns=["model", "entropy", "steps", "flops", "accuracy"])
