"""Time the runner from outside: a simulated participant watches a virtual screen and presses keys.

python -m benchmarks.key_timing [--repetitions 6]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tests.runner.booth import Booth, virtual_screen
from tests.runner.fakes import write_patches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repetitions", type=int, default=6)
    repetitions, rng = parser.parse_args().repetitions, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch, virtual_screen() as display:
        folder = Path(scratch)
        colours, booth = write_patches(folder / "patches", each=48), Booth(display, folder)
        booth.start(
            *("--participant", "simulated", "--out", folder / "study", "--practice", 0),
            *("--stimuli", folder / "patches", "--repetitions", repetitions),
        )
        seen = []
        for _ in range(repetitions):
            booth.read_page()
            for _ in colours:
                _, onset = booth.next_image(colours)
                delay = rng.choice([rng.uniform(0.15, 0.4), rng.uniform(0.6, 1.8)])
                if delay < 0.5:
                    pressed = booth.tap("f", onset + delay)
                time.sleep(max(0, onset + 0.48 - time.monotonic()))
                booth.wait(lambda: booth.spot() not in colours, 0.0001)
                offset = time.monotonic()
                if delay > 0.5:
                    pressed = booth.tap("j", onset + delay)
                seen.append((onset, offset - onset, pressed - onset))
        booth.leave()
        booth.close()
        rows = pd.read_csv(folder / "study" / "trials" / "sub-simulated_ses-1.csv")
    outside = pd.DataFrame(seen, columns=["onset", "duration", "rt"])
    in_block = outside.index % len(colours)
    errors = {
        "recorded RT less true RT": rows["rt"] - outside["rt"],
        "its size": (rows["rt"] - outside["rt"]).abs(),
        "time on screen less 500 ms": outside["duration"] - 0.5,
        "onset less schedule": outside["onset"]
        - outside["onset"].to_numpy()[outside.index - in_block]
        - 2 * in_block,
    }
    print(f"{rows['rt'].count()} of {len(outside)} simulated presses were recorded. In ms:")
    print((1000 * pd.DataFrame(errors)).quantile([0, 0.01, 0.5, 0.99, 1]).T.round(2))


if __name__ == "__main__":
    main()
