"""The false-positive rate with real RTs and real networks, whose images are shuffled.

python benchmarks/shuffled.py RESULT_FOLDER [--data delorme2004] [--shuffles 1000]

The rule is the saved result's. Images change places only within their label.
"""

import argparse

import numpy as np
import pandas as pd

import humanrt


def shuffle(model: humanrt.Evidence, rng: np.random.Generator) -> humanrt.Evidence:
    images = pd.Series(model.images).groupby(list(model.labels)).transform(rng.permutation)
    return humanrt.Evidence(
        model.logits, images, labels=model.labels, classes=model.classes, pooled=model.pooled
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", help="a saved result with two or more networks")
    parser.add_argument("--data", default="delorme2004")
    parser.add_argument("--shuffles", type=int, default=1000)
    args = parser.parse_args()
    study, rng = humanrt.load_study(args.data), np.random.default_rng(0)
    saved = humanrt.load_result(args.result)

    scores, pairs = [], []
    for _ in range(args.shuffles):
        shuffled = {name: shuffle(model, rng) for name, model in saved.evidence.items()}
        result = humanrt.score(shuffled, study, rule=saved.rule)
        scores.append(result.scores.assign(errors=result.errors.get("p_zero")))
        pairs.append(result.pairwise)
    each, both = pd.concat(scores), pd.concat(pairs)
    print(f"Percent of {args.shuffles:,} shuffles with p < 0.05")
    print((100 * (each[["p_zero", "errors"]] < 0.05)).groupby("model").mean().round(1).to_string())
    print((100 * (both[["p", "p_participants"]] < 0.05)).mean().round(1).to_string())
    print(f"Mean r: {each['r'].mean():.4f}")


if __name__ == "__main__":
    main()
