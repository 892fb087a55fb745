"""How often do the tests reject a true null, and find a real effect? All people are simulated.

    python benchmarks/calibration.py [--studies 2000] [--rule threshold]

Each study has image difficulties that its participants share, at a lower ceiling of about 0.37,
and four models. Two are unrelated to the difficulties. Two are related, and equally so.
"""

import argparse

import numpy as np
import pandas as pd

import humanrt

DESIGNS = [(20, 96, 0.0), (20, 96, 0.3), (14, 249, 0.0), (14, 249, 0.3)]
RELATEDNESS = {"null a": 0.0, "null b": 0.0, "good a": 0.6, "good b": 0.6}


def evidence(
    rng: np.random.Generator, hardness: np.ndarray, images: list[str], pooled: bool = False
) -> humanrt.Evidence:
    """Logits that climb over eight steps, more slowly for harder images, in ten noisy seeds."""
    climb = np.exp(-0.5 * hardness)[:, None] * np.arange(1, 9)
    noise = 0.5 * rng.normal(size=climb.shape) + 0.3 * rng.normal(size=(10, *climb.shape))
    steadier = np.log(climb) + 0.3 * rng.normal(size=(2, *climb.shape)) if pooled else None
    return humanrt.Evidence(climb + noise, images, pooled=steadier)


def one_study(
    rng: np.random.Generator, participants: int, n_images: int, missing: float, rule: str
) -> dict[str, dict[str, float]]:
    images = [f"{index}.png" for index in range(n_images)]
    difficulty = rng.normal(size=n_images)
    noise = (rng.gamma(4, size=(participants, n_images)) - 4) / 2
    rt = rng.uniform(0.5, 0.7, (participants, 1)) + 0.03 * difficulty + 0.065 * noise
    rt[rng.random(rt.shape) < missing] = np.nan
    cells = pd.MultiIndex.from_product(
        [range(participants), images], names=["participant", "image"]
    )
    study = humanrt.Study(
        cells.to_frame(index=False).assign(rt=rt.ravel(), correct=True, simulated=True)
    )
    hardness = {
        name: related * difficulty + np.sqrt(1 - related**2) * rng.normal(size=n_images)
        for name, related in RELATEDNESS.items()
    }
    kinds = {
        rule: {
            name: evidence(rng, each, images, rule == "learned") for name, each in hardness.items()
        },
        "fixed": {name: pd.Series(each, images) for name, each in hardness.items()},
    }
    p = {}
    for kind, models in kinds.items():
        result = humanrt.score(models, study, rule=rule)
        pairs = result.pairwise.set_index(["model_a", "model_b"])
        p[kind] = {
            "null p_zero": result.scores.loc["null a", "p_zero"],
            "null p": pairs.loc[("null a", "null b"), "p"],
            "equal p": pairs.loc[("good a", "good b"), "p"],
            "null p_participants": pairs.loc[("null a", "null b"), "p_participants"],
            "planted p_zero": result.scores.loc["good a", "p_zero"],
            "planted p": pairs.loc[("null a", "good a"), "p"],
        }
    return p


def rejection_rates(
    studies: int, participants: int, images: int, missing: float, rule: str = "threshold"
) -> pd.DataFrame:
    """Return the share of studies with p < 0.05, as kind of prediction × test."""
    rng = np.random.default_rng([participants, images, round(100 * missing)])
    tables = [
        pd.DataFrame(one_study(rng, participants, images, missing, rule)).T for _ in range(studies)
    ]
    return sum(table < 0.05 for table in tables) / studies


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--rule", default="threshold")
    args = parser.parse_args()
    studies = args.studies
    rates = {design: rejection_rates(studies, *design, args.rule) for design in DESIGNS}
    table = pd.concat(rates, names=["participants", "images", "missing", "predictions"])
    print(f"Percent of {studies:,} simulated studies with p < 0.05")
    print((100 * table).round(1).to_string())
