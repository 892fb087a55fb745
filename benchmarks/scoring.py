"""How the time of `score` grows with participants and images. All participants are simulated.

python -m benchmarks.scoring
"""

import time

import numpy as np

import humanrt

SIZES = [(20, 96), (200, 96), (20, 960)]


def evidence(rng: np.random.Generator, images: list[str]) -> humanrt.Evidence:
    """Logits that climb over eight steps, more slowly for harder images, in ten noisy seeds."""
    climb = np.exp(-0.5 * rng.normal(size=(len(images), 1))) * np.arange(1, 9)
    noise = 0.5 * rng.normal(size=climb.shape) + 0.3 * rng.normal(size=(10, *climb.shape))
    return humanrt.Evidence(climb + noise, images)


def seconds(participants: int, n_images: int, n_models: int = 20) -> float:
    rng, images = np.random.default_rng(0), [f"{index}.png" for index in range(n_images)]
    models = {str(n): evidence(rng, images) for n in range(n_models)}
    study = humanrt.simulate(models["0"], participants=participants)
    start = time.perf_counter()
    humanrt.score(models, study)
    return time.perf_counter() - start


if __name__ == "__main__":
    seconds(*SIZES[0], n_models=2)  # imports
    times = [seconds(*size) for size in SIZES]
    for (participants, images), each in zip(SIZES, times, strict=True):
        print(f"20 models, {participants} × {images}: {each:.2f} s, {each / times[0]:.1f}×")
