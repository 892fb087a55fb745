"""What `compare` accepts as models, checked and labelled before any long work."""

from collections.abc import Iterable, Mapping

from torch import nn

from ..errors import InputError
from .load import load_model
from .names import expand, members, parse_name, short_name
from .network import Network
from .stepper import Stepper

Model = str | Network | nn.Module
Models = Model | Iterable[Model] | Mapping[str, Model]


def label_models(models: Models) -> dict[str, str | Network]:
    """Return each model under its label. Names stay names, so that one is in memory at a time."""
    if isinstance(models, Model) or not isinstance(models, Iterable):
        models = [models]
    if isinstance(models, Mapping):
        labelled = {str(label): _check(model) for label, model in models.items()}
    else:
        given = _with_wildcards(list(models))
        checked = [_check(model) for model in given]
        labels = [m.name if isinstance(m, Network) else short_name(m) for m in checked]
        labelled = {}
        for short, typed, model in zip(labels, given, checked, strict=True):
            label = typed.strip() if labels.count(short) > 1 and isinstance(typed, str) else short
            if label in labelled:
                raise InputError(
                    f"Two models would be called {label}. Give each once or, in Python, "
                    "give a dict of label to model."
                )
            labelled[label] = model
    if not labelled:
        raise InputError("Give at least one model, such as resnet18.")
    return labelled


def needs_readouts(model: str | Network) -> bool:
    """Whether readouts will be fitted whatever the labels are. This loads nothing."""
    if isinstance(model, Network):
        return model.evidence == "fitted"
    return any(
        "fitted" in name.options or not ("own" in name.options or name.network.startswith("ora-"))
        for name in map(parse_name, members(model))
    )


def stops_by_itself(model: str | Network, labels: list[str]) -> bool:
    """Whether its `Evidence` for these labels will have a stopping time. It runs no image."""
    if isinstance(model, str):
        # An ensemble has none, and of the named networks only ora does, which loads quickly.
        if len(members(model)) > 1 or not parse_name(model).network.startswith("ora-"):
            return False
        model = load_model(model)
    has_threshold = isinstance(model.module, Stepper) and bool(model.module.threshold)
    return has_threshold and model.uses_own_outputs(labels)


def _with_wildcards(models: list[Model]) -> list[Model]:
    """A name that a wildcard brings in a second time is dropped."""
    expanded: list[Model] = []
    for model in models:
        if not isinstance(model, str) or (names := expand(model)) == [model]:
            expanded.append(model)
        else:
            expanded += [name for name in names if name not in (*models, *expanded)]
    return expanded


def _check(model: Model) -> str | Network:
    if isinstance(model, str):
        # A worker has another working directory.
        file, name = [parse_name(member).file for member in members(model)][-1], model.strip()
        return f"{name.partition('@')[0]}@{file.absolute()}" if file else name
    return model if isinstance(model, Network) else load_model(model)
