"""How the time of `score` grows with participants and images. All participants are simulated.

python -m benchmarks.scoring
"""

import time

import numpy as np

import humanrt

from .calibration import evidence

SIZES = [(20, 96), (200, 96), (20, 960)]


def seconds(participants: int, n_images: int, n_models: int = 20) -> float:
    rng, images = np.random.default_rng(0), [f"{index}.png" for index in range(n_images)]
    models = {str(n): evidence(rng, rng.normal(size=n_images), images) for n in range(n_models)}
    study = humanrt.simulate(models["0"], participants=participants)
    start = time.perf_counter()
    humanrt.score(models, study)
    return time.perf_counter() - start


if __name__ == "__main__":
    seconds(*SIZES[0], n_models=2)  # imports
    times = [seconds(*size) for size in SIZES]
    for (participants, images), each in zip(SIZES, times, strict=True):
        print(f"20 models, {participants} × {images}: {each:.2f} s, {each / times[0]:.1f}×")
