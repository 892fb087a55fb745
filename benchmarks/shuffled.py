"""The false-positive rate with real RTs and real networks, whose images are shuffled.

python benchmarks/shuffled.py RESULT_FOLDER [--data delorme2004] [--shuffles 1000]
"""

import argparse

import numpy as np
import pandas as pd

import humanrt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", help="a saved result with two or more networks")
    parser.add_argument("--data", default="delorme2004")
    parser.add_argument("--shuffles", type=int, default=1000)
    args = parser.parse_args()
    study, rng = humanrt.load_study(args.data), np.random.default_rng(0)
    evidence = humanrt.load_result(args.result).evidence

    scores, pairs = [], []
    for _ in range(args.shuffles):
        shuffled = {
            name: humanrt.Evidence(model.logits, rng.permutation(model.images))
            for name, model in evidence.items()
        }
        result = humanrt.score(shuffled, study)
        scores.append(result.scores)
        pairs.append(result.pairwise)
    each, both = pd.concat(scores), pd.concat(pairs)
    print(f"Percent of {args.shuffles:,} shuffles with p < 0.05")
    print((100 * (each["p_zero"] < 0.05)).groupby("model").mean().round(1).to_string())
    print((100 * (both[["p", "p_participants"]] < 0.05)).mean().round(1).to_string())
    print(f"Mean r: {each['r'].mean():.4f}")


if __name__ == "__main__":
    main()
