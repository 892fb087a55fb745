"""A simulated participant who sits any run of `humanrt run` on a set of images."""

import threading
import time
from contextlib import contextmanager

import numpy as np

from humanrt.study.images import fit_image

SIDE = 250


@contextmanager
def sitting(booth, stimuli, keys):
    """Until the block ends, read each page, and answer each image with its label's key."""
    known = [
        fit_image(stimuli.load(name), (SIDE, SIDE), stimuli.background)
        for name in stimuli.table.index
    ]
    known = np.array([image.reduce(10) for image in known], float)
    left, top = (booth.width - SIDE) // 2, (booth.height - SIDE) // 2
    rng, done = np.random.default_rng(0), threading.Event()

    def shown():
        seen = np.asarray(booth.grab(left, top, SIDE, SIDE).reduce(10))
        errors = np.abs(known - seen).mean(axis=(1, 2, 3))
        return stimuli.table["label"].iloc[errors.argmin()] if errors.min() < 0.01 else None

    def sit():
        reading = 0
        while not done.wait(0.03):
            reading = reading + 1 if booth.shows_text() else 0
            if label := shown():
                booth.tap(keys[label], time.monotonic() + rng.uniform(0.35, 0.6))
                while shown() and not done.wait(0.03):
                    pass
            elif reading > 20:
                reading = 0
                for key in keys.values():
                    booth.tap(key)

    (thread := threading.Thread(target=sit)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()
