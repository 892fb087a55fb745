"""The methods paragraph, assembled from what a run recorded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from ..errors import count
from ..evidence import MADE_BY_AVERAGE, MADE_BY_READ_OUT
from ..scoring.inference import N_FLIPS
from ..scoring.thresholds import N_THRESHOLDS
from ..study.study import count_participants
from . import anonymous
from .result import ALL_STATISTICS, Result
from .summary import without_a_ceiling

Info = dict[str, Any]

_CROSSING = (
    "A model's RT was the first step at which the entropy of its output fell below a threshold, "
    "or else the last step{seeds}. Thresholds were cross-validated by leaving out "
    "one participant and one {item} at a time. "
)
_RULES = {
    "threshold": _CROSSING
    + (
        f"Each fold averaged the standardised RTs of {N_THRESHOLDS} thresholds, spread evenly over "
        "the quantiles of the entropies, with weights (1 − r²)^(−n/2), where r (floored at 0) is a "
        "threshold's correlation with the other participants' mean RTs on the n other images."
    ),
    "threshold-paper": _CROSSING
    + (
        "Each fold used the one threshold whose RTs correlated best with the other participants' "
        "mean RTs on the other images."
    ),
    "area": "A model's RT was the entropy of its output, summed over steps{seeds}. "
    "This rule fits nothing to the RTs.",
    "distance": "A model's RT was minus its log odds for the correct label, summed over "
    "steps{seeds}. This rule fits nothing to the RTs.",
    "learned": "A model's RT was a regression on its evidence at each step (the log odds of the "
    "correct label, the entropy and, where it had them, the outputs of readouts of its "
    "spatially pooled features), cross-validated by leaving out one participant and one {item} at "
    "a time. Each fold averaged the standardised predictions of an equal-weights model and of "
    "ridge regressions, weighted by their marginal likelihood on the other participants' mean RTs.",
    "stop": "A model's RT was its own stopping time. This rule fits nothing to the RTs.",
}
_VIEWS = {
    "small": "images shown at half size",
    "fovea": "images blurred more with distance from their centre",
    "brief": "images blurred evenly",
}
_PLACEMENTS = {
    "flops": "read out at {n} layers spaced by computational cost",
    "named": "read out at the layers {layers}",
    "steps": "read out at each of its {n} steps",
}


def methods_paragraph(result: Result) -> str:
    item = "image" if result.study["items"] == result.study["images"] else "group of related images"
    seeds = ", averaged over seeds" if _has_seeds(result) else ""
    sentences = [*_data(result), *_models(result)]
    if result.evidence:
        sentences.append(_RULES[result.rule].format(item=item, seeds=seeds))
    return " ".join(filter(None, [*sentences, *_inference(result), *_beyond_rts(result)]))


def _has_seeds(result: Result) -> bool:
    return any(len(model.logits) > 1 for model in result.evidence.values())


def _and(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def _data(result: Result) -> Iterator[str]:
    study = result.study
    people = count_participants(study["participants"], result.simulated)
    yield (
        f"We compared models with the reaction times (RTs) of {people} to {study['images']:,} "
        f"images, using humanrt {result.settings['versions']['humanrt']}, which follows Spoerer et "
        "al. (2020, PLoS Computational Biology 16, e1008215)."
    )
    yield study["origin"]
    if study["selection"]:
        yield f"Only trials with {_and(anonymous.selections(result))} were selected."
    excluded = study.get("excluded", {})
    if participants := excluded.get("participants"):
        yield f"We excluded {count(len(participants), 'participant')}."
    if images := excluded.get("images"):
        yield f"We excluded {count(len(images), 'image')} ({_and(images)})."
    yield from _extreme_trials(result)
    yield (
        f"RTs of correct responses ({study['trials_used']:,} of {study['trials']:,} trials) were "
        "averaged per participant and image, and each participant's mean was subtracted before "
        "averaging across participants."
    )
    if pooled := [found["column"] for found in study.get("pooled_columns", [])]:
        yield f"Trials were pooled over {_and(pooled)}, although RTs differed between the levels."
    if missing := study["missing_cells"]:
        yield f"Of {study['participants'] * study['images']:,} such cells, {missing:,} were empty."
    if dropped := study["dropped_participants"]:
        yield f"We left out {count(dropped, 'further participant')} with too few usable RTs."


def _extreme_trials(result: Result) -> Iterator[str]:
    """Say only what humanrt did. The RTs that it was given may have been trimmed already."""
    excluded, prepare = (result.study.get(key, {}) for key in ("excluded", "prepare"))
    bounds = {
        "faster": max(excluded.get("rt_below", 0), prepare.get("floor") or 0),
        "slower": excluded.get("rt_above"),
    }
    for side, seconds in bounds.items():
        if seconds:
            left_out = result.exclusions.get(f"{side} than {seconds:g} s", 0)
            yield (
                f"Responses {side} than {seconds:g} s were not scored "
                f"({count(left_out, 'correct response')})."
            )
    if cap := prepare.get("cap"):
        yield (
            f"Each participant's RTs were capped at {cap:g} interquartile ranges above the upper "
            "quartile of their correct RTs, within any condition, which changed "
            f"{count(result.study['trials_capped'], 'trial')}."
        )


def _models(result: Result) -> Iterator[str]:
    networks = dict(_recipes({name: model.info for name, model in result.evidence.items()}))
    fitted = {name: recipe for name, recipe in networks.items() if "own" not in recipe}
    ensembles = {
        name: model.info["members"]
        for name, model in result.evidence.items()
        if model.info.get("made_by") == MADE_BY_AVERAGE
    }
    if networks:
        yield f"We tested {_and(f'{name} ({_network(each)})' for name, each in networks.items())}."
        # Evidence from separate calls can be scored together, and its settings may differ.
        by_procedure = defaultdict(list)
        for name, model in fitted.items():
            by_procedure[_procedure(model["fit"])].append(name)
        for procedure, names in by_procedure.items():
            lead = "Each" if len(names) == len(networks) else f"For {_and(names)}, each"
            yield f"{lead} {procedure}"
    if recurrent := [name for name, model in fitted.items() if model["recurrent"]]:
        classes = fitted[recurrent[0]]["fit"].get("classes", 2)
        function, start = ("σ", "0.5") if classes == 2 else ("softmax", f"1/{classes}")
        yield (
            f"For {_and(recurrent)}, all steps shared one PCA and one recurrent readout, "
            f"y(t) = {function}(α y(t − 1) + w·p(t) + b), with y(0) = {start}."
        )
        if len(recurrent) < len(fitted):
            yield "The other networks had a separate PCA and readout at each position."
    for name, members in ensembles.items():
        yield f"The ensemble {name} averaged the probabilities of {_and(members)} at each step."
    if outside := [name for name in result.evidence if name not in {*networks, *ensembles}]:
        yield f"The step-by-step outputs of {_and(outside)} were computed outside humanrt."
    if given := [name for name in result.scores.index if name not in result.evidence]:
        yield f"For {_and(given)}, predicted RTs were computed outside humanrt and scored as given."
    if result.failures:
        yield f"We could not run {_and(result.failures)}."


def _recipes(infos: Mapping[str, Info]) -> Iterator[tuple[str, Info]]:
    """Yield how each network was read out, an ensemble's members included."""
    for name, info in infos.items():
        if info.get("made_by") == MADE_BY_READ_OUT:
            yield name, info
        elif info.get("made_by") == MADE_BY_AVERAGE:
            yield from _recipes(info["members"])


def _network(recipe: Info) -> str:
    layers = [readout["layer"] for readout in recipe["readouts"]]
    size = recipe["preprocessing"].get("size")
    seen = f"input {size[0]} × {size[1]} pixels" if size else "input through the user's transform"
    parts = [
        recipe["weights"],
        seen,
        *(_VIEWS[view] for view in recipe["preprocessing"].get("views", ())),
    ]
    if own := recipe.get("own"):
        summed = ", summed over steps" if own["summed"] and len(layers) > 1 else ""
        parts.append(f"its own outputs for the labels{summed}, with no fitted readout")
        if own["threshold"]:
            parts.append(f"stopping by itself at an entropy under {own['threshold']:g} nats")
        return "; ".join(parts)
    parts.append(_PLACEMENTS[recipe["placement"]].format(n=len(layers), layers=_and(layers)))
    if blind := sum(readout["components"] == 0 for readout in recipe["readouts"]):
        parts.append(f"{blind} of them identical for all images and treated as neutral")
    return "; ".join(parts)


def _procedure(fit: Info) -> str:
    output = "sigmoid" if fit.get("classes", 2) == 2 else "softmax"
    readouts = _regularised_fit if fit.get("readout") == "regularised" else _paper_fit
    sentences = (
        "image was padded with the display's background colour "
        f"(RGB {', '.join(map(str, fit['background']))}), not cropped or stretched, to the "
        "shape of the network's input. Activations were reduced by exact principal "
        f"component analysis (PCA) to at most {fit['max_components']} components, "
        f"and class-weighted {output} readouts of the image's label were {readouts(fit)}"
    )
    if dropped := fit["dropped_training_images"]:
        sentences += (
            f" We left out {count(dropped, 'training image')} "
            "that duplicated or shared a group with a test image."
        )
    return sentences


def _regularised_fit(fit: Info) -> str:
    separate = count(fit["training_images"], "separate training image")
    if fit["cross_fitted"]:
        training = (
            f"The PCA, which uses no labels, saw all {fit['test_images']:,} test images"
            + (f" and {separate}" if fit["training_images"] else "")
            + ". Each test image was read out by a regression on all the other images, less its "
            "copies and its group."
        )
    else:
        training = f"Both were fitted on {separate}."
    return (
        "fitted to these: a ridge regression, whose penalty and calibration were chosen by the "
        "leave-one-out likelihood of the labels, and which gave no evidence unless that "
        f"likelihood was reliably above chance. {training}"
    )


def _paper_fit(fit: Info) -> str:
    separate = count(fit["training_images"], "separate training image")
    if fit["folds"] == 1:
        training = f"Both were fitted on {separate}."
    else:
        training = (
            f"Both were cross-fitted: each of {fit['folds']} stratified folds of the "
            f"{fit['test_images']:,} test images was read out by a fit to the other folds"
            + (f" and {separate}." if fit["training_images"] else ".")
        )
    return (
        f"trained on these (Adam, learning rate {fit['learning_rate']}, "
        f"{fit['iterations']:,} full-batch steps, {count(fit['seeds'], 'seed')}). {training}"
    )


def _inference(result: Result) -> Iterator[str]:
    yield (
        "A model's score is the Pearson correlation between its RTs and each participant's, "
        "averaged over participants. The noise ceiling correlates each participant with the mean "
        "of the others (lower bound) and of all (upper bound)."
    )
    yield without_a_ceiling(result)
    for name, note in result.scores.dropna(subset="r").query("note != ''")["note"].items():
        yield f"For {name}, {note}."
    study, pairs = result.study, len(result.pairwise)
    if result.generalises:
        items = "images" if study["items"] == study["images"] else "groups of related images"
        yield (
            f"Two-tailed tests and 95% intervals generalise over both participants and {items}, by "
            "a two-way jackknife with predictions held fixed (t distribution, "
            f"{min(study['participants'], study['items']) - 1} degrees of freedom)."
        )
    elif pairs:
        flips = 2 ** study["participants"]
        yield (
            "Models were compared by paired, two-tailed permutation tests across participants "
            f"({f'all {flips:,}' if flips <= N_FLIPS else f'{N_FLIPS:,} random'} sign flips), "
            "which do not generalise beyond the images used."
        )
    if pairs:
        also = " and, separately, over tests against the ceiling" if result.generalises else ""
        yield (
            "The Benjamini-Hochberg procedure controlled the false discovery rate at 0.05 "
            f"over pairs of models{also}."
        )


def _beyond_rts(result: Result) -> Iterator[str]:
    if pd.notna(result.controls["r"].get(ALL_STATISTICS)):
        yield (
            "As a control, RTs were regressed on the images' size, contrast and edge density, "
            "leaving out one participant and one item at a time."
        )
    if not result.errors.empty:
        facts = result.study["errors"]
        yield (
            "For errors, we correlated a model's probability of the correct label, averaged over "
            f"steps{' and seeds' * _has_seeds(result)}, with the accuracy on "
            f"{facts['images']:,} images of each of the "
            f"{count_participants(facts['participants'], result.simulated)} who made any. "
            "A missed response counted as an error."
        )
