"""The whole flow: Study, Network, Evidence, Result."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from .data import Data, load_study
from .errors import InputError, check_whole_number
from .evidence import Evidence
from .report import Result
from .report.build import build_result
from .scoring.rules import check_rule
from .study import Stimuli
from .study.cells import mean_rts
from .sweep import sweep

if TYPE_CHECKING:
    from .networks.labels import Model, Models


def compare(
    models: "Models",
    data: Data = "delorme2004",
    *,
    rule: str = "threshold",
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
    seeds : int
        How many times to fit each readout.
    random_state : int
        Fixes the folds, the readouts' starting weights and the permutation test.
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
    from .networks.labels import label_models, needs_readouts
    from .readout import Reader

    labelled = label_models(models)
    fitted = [needs_readouts(model) for model in labelled.values()]
    check_rule(rule, has_own=not all(fitted))
    study = load_study(data)
    mean_rts(study)  # too few people or images should show before the long work
    reader = Reader(
        study.stimuli, seeds=seeds, random_state=random_state, device=device, cache=cache
    )
    if any(fitted):
        reader.folds.require_splits()
    if executor is None:  # workers may have devices that this computer lacks
        choose_device(device)
    evidence, failures = sweep(reader, labelled, executor)
    return build_result(evidence, study, rule, reader.random_state, failures)


def read_out(
    model: "Model",
    data: Data | Stimuli = "delorme2004",
    *,
    seeds: int = 10,
    random_state: int = 0,
    device: str = "auto",
    cache: bool = True,
) -> Evidence:
    """Return one model's `Evidence` for a study's test images. No human RT is used.

    The arguments are those of `compare`, except that `data` may also be `Stimuli`.
    """
    from .readout import Reader

    stimuli = data if isinstance(data, Stimuli) else load_study(data).stimuli
    reader = Reader(stimuli, seeds=seeds, random_state=random_state, device=device, cache=cache)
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
        `"delorme2004"`, `"demo"` (simulated), a study folder or a `Study`.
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
