"""Time reading and checking simulated trial files, as a multiple of pandas.read_csv on them.

python benchmarks/reading.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import humanrt


def write(folder: Path, participants: int, trials: int, psychopy: bool) -> None:
    rng = np.random.default_rng(0)
    images = [f"{number}.png" for number in range(500)]
    (folder / "trials").mkdir()
    pd.DataFrame({"image": images, "label": ["a", "b"] * 250}).to_csv(
        folder / "stimuli.csv", index=False
    )
    for person in range(participants):
        table = pd.DataFrame(
            {
                "participant": f"simulated-{person}",
                "image": np.resize(images, trials),
                "rt": rng.uniform(0.3, 1, trials),
                "correct": (rng.random(trials) < 0.95).astype(int),
            }
        )
        if psychopy:
            table = table.rename(columns={"rt": "k.rt", "correct": "k.corr", "image": "pic"})
            times = {f"part{n}.started": rng.random(trials) for n in range(20)}
            table = table.assign(**{"k.keys": "f", "trials.thisN": table.index}, **times)
        table.to_csv(folder / "trials" / f"{person}.csv", index=False)


def seconds(work, folder: Path) -> float:
    start = time.perf_counter()
    work(folder)
    return time.perf_counter() - start


def main() -> None:
    works = {
        "read_trials": lambda folder: humanrt.read_trials(folder / "trials"),
        "load_study": humanrt.load_study,
        "check": lambda folder: repr(humanrt.check(folder)),
    }
    cases = [(3, 96, False), (20, 576, True), (500, 200, True), (100, 10_000, False)]
    for number, case in enumerate(cases[:1] + cases):
        with tempfile.TemporaryDirectory() as scratch:
            write(folder := Path(scratch), *case)
            base = seconds(lambda at: pd.concat(map(pd.read_csv, at.glob("trials/*"))), folder)
            times = {name: seconds(work, folder) for name, work in works.items()}
        if not number:  # it paid for the imports
            continue
        each = "; ".join(f"{name} {t:.2f} s ({t / base:.0f}×)" for name, t in times.items())
        print(f"{case[0]} × {case[1]:,}, {'PsychoPy' if case[2] else 'plain'}: {each}")


if __name__ == "__main__":
    main()
