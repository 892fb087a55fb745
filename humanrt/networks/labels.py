"""What `compare` accepts as models, checked and labelled before any long work."""

from collections.abc import Iterable, Mapping

from torch import nn

from ..errors import InputError
from .load import load_model
from .names import parse_name, short_name
from .network import Network

Model = str | Network | nn.Module
Models = Model | Iterable[Model] | Mapping[str, Model]


def label_models(models: Models) -> dict[str, str | Network]:
    """Return each model under its label. Names stay names, so that one is in memory at a time."""
    if isinstance(models, Model) or not isinstance(models, Iterable):
        models = [models]
    if isinstance(models, Mapping):
        labelled = {str(label): _check(model) for label, model in models.items()}
    else:
        checked = [_check(model) for model in models]
        labels = [m.name if isinstance(m, Network) else short_name(m) for m in checked]
        labelled = {}
        for short, model in zip(labels, checked, strict=True):
            label = model if labels.count(short) > 1 and isinstance(model, str) else short
            if label in labelled:
                raise InputError(
                    f"Two models would be called {label}. Give each once or, in Python, "
                    "give a dict of label to model."
                )
            labelled[label] = model
    if not labelled:
        raise InputError("Give at least one model, such as resnet18.")
    return labelled


def _check(model: Model) -> str | Network:
    if isinstance(model, str):
        parse_name(model)
        return model.strip()
    return model if isinstance(model, Network) else load_model(model)
