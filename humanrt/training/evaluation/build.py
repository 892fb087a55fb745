"""`evaluate`: from networks and labelled images to the tables of an `Evaluation`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...networks import Network
from ...networks.bnet import BNet
from ...networks.labels import label_models
from ...networks.load import load_disposable
from ...readout import choose_device
from ...scoring.classification import BoolArray, accuracy_interval, matching_threshold, mcnemar
from ...scoring.people import FloatArray, IntArray
from ...scoring.stopping import at_step, spread_thresholds, stopping_step
from ..data import Data, load_data
from ..lateral import lateral_components
from ..models import named
from .classifier import READOUTS, Answers, Classifier
from .evaluation import Evaluation

_ACCURACY = ["accuracy", "ci_low", "ci_high"]


@dataclass(frozen=True)
class _Run:
    answers: Answers
    targets: IntArray
    flops: FloatArray
    parameters: int
    recurrent: bool

    def right(self, readout: str = "cumulative") -> BoolArray:
        return self.answers.chosen[readout] == self.targets[:, None]

    def stop(self, log_threshold: float, readout: str = "cumulative") -> tuple[IntArray, BoolArray]:
        step = stopping_step(self.answers.log_entropy[readout], log_threshold)
        return step, at_step(self.right(readout), step)


def evaluate(
    models: Any,
    data: Data,
    *,
    split: str | None = None,
    threshold: float | Iterable[float] = (),
    device: str = "auto",
) -> Evaluation:
    """Measure networks' accuracy and cost on labelled images, by step and by entropy threshold.

    Parameters
    ----------
    models : as for `compare`, or weight files from `train`. Each uses its own category outputs.
    data : as for `train`.
    split : `test`, `validation`, `training` or `all`. By default `test`, or else `validation`.
    threshold : entropies, in nats, at which to run and time a real early exit.
    """
    thresholds = list(threshold) if isinstance(threshold, Iterable) else [threshold]
    if not all(isinstance(each, int | float) and each > 0 for each in thresholds):
        raise InputError(f"threshold must be an entropy above 0, in nats, not {threshold!r}.")
    labelled, chosen = label_models(_with_names(models)), choose_device(device)
    data_set = load_data(data)
    split, images = data_set.held_out(split)
    runs, exits, laterals, weights = {}, [], {}, {}
    for label, model in labelled.items():
        network = model if isinstance(model, Network) else load_disposable(model)
        classifier = Classifier(network, data_set.classes, images, chosen)
        about = network.describe()
        weights[label] = {key: about[key] for key in ("weights", "weights_sha256")}
        runs[label] = run = _Run(
            classifier.answer(label),
            classifier.targets,
            classifier.flops,
            about["parameters"],
            network.recurrent and isinstance(network.module, BNet),
        )
        for entropy in thresholds if len(run.flops) > 1 else ():
            exits.append([label, entropy, *_exit(classifier, run, label, entropy)])
        if run.recurrent and len(network.module.get_parameter("layers.0.lateral.0.weight")) > 1:
            laterals[label] = lateral_components(network)
    if thresholds and not exits:
        raise InputError("threshold needs a network with steps, bl or b-u, but there is none.")
    return Evaluation(
        models=_models(runs),
        by_step=_by_step(runs),
        by_threshold=_by_threshold(runs),
        pairwise=_pairwise(runs),
        matched=_matched(runs),
        early_exit=pd.DataFrame(
            exits,
            columns=[
                "model",
                "entropy",
                "steps",
                "flops",
                "accuracy",
                "same",
                "seconds",
                "full_seconds",
            ],
        ),
        laterals=laterals,
        settings={"data": data_set.name, "split": split, "images": len(images), "models": weights},
    )


def _with_names(models: Any) -> Any:
    if isinstance(models, Mapping):
        return {label: named(model) for label, model in models.items()}
    many = isinstance(models, list | tuple)
    return [named(model) for model in models] if many else named(models)


def _exit(classifier: Classifier, run: _Run, label: str, entropy: float) -> list[float]:
    chosen, step, seconds = classifier.exit_early(f"{label}, until {entropy:g}", np.log(entropy))
    expected = run.stop(np.log(entropy))[0]
    same = (step == expected) & (chosen == at_step(run.answers.chosen["cumulative"], expected))
    means = (step + 1, run.flops[step], chosen == run.targets, same)
    return [*(each.mean() for each in means), seconds, run.answers.seconds]


def _models(runs: Mapping[str, _Run]) -> pd.DataFrame:
    rows = [
        [
            label,
            *accuracy_interval(run.right()[:, -1]),
            run.parameters,
            run.flops[-1],
            len(run.flops),
        ]
        for label, run in runs.items()
    ]
    columns = ["model", *_ACCURACY, "parameters", "flops", "steps"]
    return pd.DataFrame(rows, columns=columns).set_index("model")


def _stepped(runs: Mapping[str, _Run]) -> list[tuple[str, str, _Run]]:
    return [
        (n, readout, run) for n, run in runs.items() if len(run.flops) > 1 for readout in READOUTS
    ]


def _by_step(runs: Mapping[str, _Run]) -> pd.DataFrame:
    rows = [
        [label, readout, step + 1, run.flops[step], *accuracy_interval(right)]
        for label, readout, run in _stepped(runs)
        for step, right in enumerate(run.right(readout).T)
    ]
    return pd.DataFrame(rows, columns=["model", "readout", "step", "flops", *_ACCURACY])


def _by_threshold(runs: Mapping[str, _Run]) -> pd.DataFrame:
    rows = []
    for label, readout, run in _stepped(runs):
        for threshold in spread_thresholds(run.answers.log_entropy[readout]):
            step, right = run.stop(threshold, readout)
            cost = [step.mean() + 1, run.flops[step].mean()]
            rows.append([label, readout, np.exp(threshold), *cost, *accuracy_interval(right)])
    return pd.DataFrame(rows, columns=["model", "readout", "entropy", "steps", "flops", *_ACCURACY])


def _pairwise(runs: Mapping[str, _Run]) -> pd.DataFrame:
    right = {label: run.right()[:, -1] for label, run in runs.items()}
    rows = [[a, b, *_test(right[a], right[b])] for a, b in combinations(runs, 2)]
    return _corrected(pd.DataFrame(rows, columns=["model_a", "model_b", "difference", "p"]))


def _matched(runs: Mapping[str, _Run]) -> pd.DataFrame:
    """Stop each recurrent network at the mean cost of each other network's full pass."""
    rows = []
    for label, run in ((label, run) for label, run in runs.items() if run.recurrent):
        for name, control in ((name, other) for name, other in runs.items() if not other.recurrent):
            entropy, cost = run.answers.log_entropy["cumulative"], control.flops[-1]
            threshold = matching_threshold(entropy, run.flops, cost)
            step, right = run.stop(threshold)
            test = _test(right, control.right()[:, -1])
            costs = [np.exp(threshold), run.flops[step].mean(), cost]
            rows.append([label, name, *costs, right.mean(), *test])
    columns = [
        "model",
        "control",
        "entropy",
        "flops",
        "control_flops",
        "accuracy",
        "difference",
        "p",
    ]
    return _corrected(pd.DataFrame(rows, columns=columns))


def _test(a: BoolArray, b: BoolArray) -> list[float]:
    return [a.mean() - b.mean(), mcnemar(a, b)]


def _corrected(tests: pd.DataFrame) -> pd.DataFrame:
    return tests.assign(p_bonferroni=np.minimum(tests["p"].to_numpy(float) * len(tests), 1))
