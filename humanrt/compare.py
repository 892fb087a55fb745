"""The whole flow: Study, Network, Evidence, Result."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from .data import Data, load_study
from .errors import InputError, check_whole_number
from .evidence import Evidence
from .report import Result
from .report.build import build_result
from .scoring.learned import check_images
from .scoring.rules import LEARNED, OWN_RULE, check_rule
from .study import Stimuli
from .study.cells import mean_rts
from .sweep import local_device, sweep

if TYPE_CHECKING:
    from .networks.labels import Model, Models


def compare(
    models: "Models",
    data: Data = "delorme2004",
    *,
    rule: str = "threshold",
    readout: str = "regularised",
    seeds: int = 10,
    random_state: int = 0,
    device: str = "auto",
    executor: Any = None,
    cache: bool = True,
) -> Result:
    """Read out each model, and score it against human reaction times.

    Parameters
    ----------
    models : str, Network, torch.nn.Module, list or dict
        A model is a name, a wildcard such as `"convnext_*"`, an ensemble such as
        `"resnet18+resnet50"`, a `Network`, or a torch module. A dict gives each its label.
    data : str, path or Study
        `"delorme2004"`, `"demo"` (simulated), a study folder or a `Study`.
    rule : str
        The RT rule that is tested and drawn: `"threshold"`, `"threshold-paper"`, `"area"`,
        `"distance"`, `"learned"` or, for a network with a stopping time of its own, `"stop"`.
    readout : str
        `"regularised"`, in which nothing is random, or `"paper"`: 1,000 steps of Adam from random
        weights, as in Spoerer et al.
    seeds : int
        How many times to fit each readout, if `readout="paper"`.
    random_state : int
        Fixes the permutation test and, if `readout="paper"`, the folds and starting weights.
    device : str
        `"auto"` (CUDA or Apple's MPS if there is one), or a torch device.
    executor : dask.distributed.Client or concurrent.futures.Executor, optional
        Runs the models.
    cache : bool
        Reuse, and keep, the `Evidence` of the same weights, images and settings.

    Returns
    -------
    Result
        A model that fails is named in its `failures`. If all do, that is an error.
    """
    from .networks.devices import choose_device
    from .networks.labels import label_models, needs_readouts, stops_by_itself
    from .readout import Reader, check_settings

    labelled = label_models(models)
    fitted = [needs_readouts(model) for model in labelled.values()]
    check_rule(rule, has_own=not all(fitted))
    check_settings(readout, seeds, random_state)
    choose_device(here := local_device(device, executor))
    study = load_study(data, device=here, cache=cache)
    n_images = mean_rts(study).rt.shape[1]  # too little data should show before the long work
    reader = Reader(
        study.stimuli,
        readout=readout,
        seeds=seeds,
        random_state=random_state,
        device=device,
        cache=cache,
    )
    if any(fitted):
        reader.folds.require_enough_images()
    if rule == OWN_RULE:
        labels = reader.folds.classes
        check_rule(rule, has_own=any(stops_by_itself(model, labels) for model in labelled.values()))
    if rule == LEARNED:
        check_images(n_images)
    evidence, failures = sweep(reader, labelled, executor)
    return build_result(evidence, study, rule, int(random_state), failures)


def read_out(
    model: "Model",
    data: Data | Stimuli = "delorme2004",
    *,
    readout: str = "regularised",
    seeds: int = 10,
    random_state: int = 0,
    device: str = "auto",
    cache: bool = True,
) -> Evidence:
    """Return one model's `Evidence` for a study's test images. No human RT is used.

    The arguments are those of `compare`, except that `data` may also be `Stimuli`.
    """
    from .readout import Reader

    reader = Reader(
        data if isinstance(data, Stimuli) else load_study(data, device=device, cache=cache).stimuli,
        readout=readout,
        seeds=seeds,
        random_state=random_state,
        device=device,
        cache=cache,
    )
    return reader.one(model)


def score(
    predictions: Mapping[str, Evidence | pd.Series],
    data: Data = "delorme2004",
    *,
    rule: str = "threshold",
    random_state: int = 0,
) -> Result:
    """Score any models against human reaction times, without torch.

    Parameters
    ----------
    predictions : dict
        Each model's label, and its `Evidence` or a Series of predicted RTs indexed by image.
    data : str, path or Study
        `"delorme2004"`, `"demo"` (simulated), a study folder or a `Study`. The demo alone runs a
        network: to choose its device and cache, give `load_study("demo", ...)`.
    rule : str
        As for `compare`.
    random_state : int
        Fixes the permutation test.

    Returns
    -------
    Result
    """
    if not isinstance(predictions, Mapping) or not predictions:
        raise InputError(
            'predictions must be a dict with at least one entry, as {"my model": evidence}.'
        )
    check_whole_number("random_state", random_state, 0)
    labelled = {str(label): model for label, model in predictions.items()}
    return build_result(labelled, load_study(data), rule, int(random_state), {})
