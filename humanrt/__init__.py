"""Does this neural network find the same images hard as people do?"""

import sys
from importlib import import_module
from importlib.metadata import version
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .check import Check, check
    from .compare import compare, read_out, score
    from .data import load_study
    from .errors import InputError
    from .evidence import Evidence
    from .networks import Network, load_model
    from .plan import Plan, plan
    from .report import Result, load_result
    from .simulate import simulate
    from .study import Stimuli, Study, load_stimuli, read_trials
    from .study.corruptions import corrupt
    from .training import (
        Evaluation,
        LateralComponents,
        Robustness,
        Training,
        corrupted_stimuli,
        evaluate,
        lateral_components,
        plot_attention,
        train,
    )

__version__ = version("humanrt")
__all__ = [
    "Check",
    "Evaluation",
    "Evidence",
    "InputError",
    "LateralComponents",
    "Network",
    "Plan",
    "Result",
    "Robustness",
    "Stimuli",
    "Study",
    "Training",
    "check",
    "compare",
    "corrupt",
    "corrupted_stimuli",
    "evaluate",
    "lateral_components",
    "load_model",
    "load_result",
    "load_stimuli",
    "load_study",
    "plan",
    "plot_attention",
    "read_out",
    "read_trials",
    "score",
    "simulate",
    "train",
]

_HOMES = {
    "check": ("Check", "check"),
    "compare": ("compare", "read_out", "score"),
    "data": ("load_study",),
    "errors": ("InputError",),
    "evidence": ("Evidence",),
    "networks": ("Network", "load_model"),
    "plan": ("Plan", "plan"),
    "report": ("Result", "load_result"),
    "simulate": ("simulate",),
    "study": ("Stimuli", "Study", "load_stimuli", "read_trials"),
    "study.corruptions": ("corrupt",),
    "training": (
        "Evaluation",
        "LateralComponents",
        "Robustness",
        "Training",
        "corrupted_stimuli",
        "evaluate",
        "lateral_components",
        "plot_attention",
        "train",
    ),
}


class _LazyPackage(ModuleType):
    """Import each public name on first use, so that `import humanrt` loads no torch."""

    def __getattr__(self, name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        # Importing compare.py would otherwise hide the function `compare` behind its module.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*__all__, "__version__"]


sys.modules[__name__].__class__ = _LazyPackage
