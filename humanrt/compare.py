"""The whole flow: Study, Network, Evidence, Result."""

from collections.abc import Mapping
from concurrent.futures import Executor
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from .data import Data, load_study
from .errors import InputError, check_whole_number
from .evidence import Evidence
from .report import Result
from .report.build import build_result
from .scoring.rules import check_rule
from .study import Stimuli
from .study.cells import mean_rts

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
    executor: Executor | None = None,
) -> Result:
    """Read out each model, and score it against human reaction times.

    Parameters
    ----------
    models : a model, a list of them, or a dict of label to model.
        A model is a name, a `Network` from `load_model`, or a torch module.
    data : `"delorme2004"`, `"demo"` (simulated), a study folder or a `Study`.
    rule : the headline RT rule: `threshold`, `threshold-paper`, `area` or `distance`.
    seeds : how many times to fit each readout.
    random_state : fixes the folds, the readouts' starting weights and the permutation test.
    device : `"auto"` (CUDA if there is one), or a torch device.
    executor : runs the models, such as a `concurrent.futures.ProcessPoolExecutor`.

    A model that fails is named in `result.failures`. If all do, that is an error.
    """
    from .networks.labels import label_models
    from .readout import Reader

    check_rule(rule)
    labelled = label_models(models)
    study = load_study(data)
    mean_rts(study)  # too few people or images should show before the long work
    reader = Reader(study.stimuli, seeds=seeds, random_state=random_state, device=device)
    jobs = {
        label: executor.submit(reader, model, label).result
        if executor
        else partial(reader, model, label)
        for label, model in labelled.items()
    }
    evidence, failures = {}, {}
    for label, job in jobs.items():
        try:
            evidence[label] = job()
        except Exception as error:
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            failures[label] = f"{kind}{error}"
            if len(jobs) == 1:
                raise InputError(f"{label} failed. {failures[label]}") from error
    if not evidence:
        raise InputError("\n".join(["Every model failed.", *map(": ".join, failures.items())]))
    return build_result(evidence, study, rule, reader.random_state, failures)


def read_out(
    model: "Model",
    data: Data | Stimuli = "delorme2004",
    *,
    seeds: int = 10,
    random_state: int = 0,
    device: str = "auto",
) -> Evidence:
    """Return one model's `Evidence` for a study's test images. The arguments are `compare`'s."""
    from .networks.labels import label_models
    from .readout import Reader

    ((label, model),) = label_models([model]).items()
    stimuli = data if isinstance(data, Stimuli) else load_study(data).stimuli
    return Reader(stimuli, seeds=seeds, random_state=random_state, device=device)(model, label)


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
    predictions : a dict of label to `Evidence`, or to a Series of predicted RTs indexed by image.
    """
    if not isinstance(predictions, Mapping) or not predictions:
        raise InputError(
            'predictions must be a dict with at least one entry, as {"my model": evidence}.'
        )
    check_whole_number("random_state", random_state, 0)
    labelled = {str(label): model for label, model in predictions.items()}
    return build_result(labelled, load_study(data), rule, int(random_state), {})
