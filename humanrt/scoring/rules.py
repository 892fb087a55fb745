"""The rules that turn a model's evidence into a predicted RT per participant and image."""

from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray, IntArray
from ..decisions.entropy import log_entropy, log_odds
from ..errors import InputError, closest, some
from .people import People
from .thresholds import averaged_threshold, best_threshold

RULES = ("threshold", "threshold-paper", "area", "distance")
LEARNED = "learned"  # only on request
OWN_RULE = "stop"  # only for models that come with an RT of their own


@dataclass(frozen=True)
class Prediction:
    """Predicted RTs, and the log-entropy thresholds behind them, each (n_participants, n_images).

    `missing` says why a rule could predict nothing.
    """

    rt: FloatArray
    log_thresholds: FloatArray | None = None
    missing: str = ""


def check_rule(rule: str, has_own: bool) -> None:
    allowed = (*RULES, LEARNED, OWN_RULE)
    if rule == OWN_RULE and not has_own:
        raise InputError("The rule stop needs a model with a stopping time of its own.")
    if rule not in allowed:
        raise InputError(
            f"rule must be one of {some(allowed, 10)}, not {rule!r}."
            + closest(str(rule), allowed, 1)
        )


def allows_jackknife(rule: str) -> bool:
    """The paper's single best threshold jumps between folds, which the jackknife cannot see."""
    return rule != "threshold-paper"


def fixed(rt: FloatArray, people: People) -> Prediction:
    """Predict the same RTs, of shape (n_images,), for everybody."""
    return Prediction(np.broadcast_to(rt, people.rt.shape))


def unavailable(why: str, people: People) -> Prediction:
    return Prediction(np.full(people.rt.shape, np.nan), missing=why)


def apply_rules(
    logits: FloatArray, targets: IntArray | None, people: People
) -> dict[str, Prediction]:
    """Return the prediction of each of `RULES`."""
    entropy = log_entropy(logits)
    area = np.exp(entropy).sum(axis=2).mean(axis=0)
    if targets is None:
        distance = unavailable("the distance rule needs the Evidence to have labels", people)
    else:
        distance = fixed(-log_odds(logits, targets).sum(axis=2).mean(axis=0), people)
    return {
        "threshold": Prediction(*averaged_threshold(entropy, people)),
        "threshold-paper": Prediction(*best_threshold(entropy, people)),
        "area": fixed(area, people),
        "distance": distance,
    }
