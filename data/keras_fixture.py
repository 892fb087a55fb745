"""Write B-family weight files with real Keras 2, and the outputs that Keras gives for them.

Run it in an environment of its own, with `pip install "tensorflow-cpu==2.15.*"`:

    python data/keras_fixture.py tests/networks/keras_files         # the tests' small networks
    python data/keras_fixture.py FOLDER --full-size                 # the paper's sizes

The graphs have the wiring of the authors' networks, because that decides the order in which Keras
stores layers. The layers keep Keras's automatic names, because the loader must not rely on names.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from tensorflow import keras

SMALL = {"widths": [4, 5, 6], "kernels": [5, 3, 1], "input_size": 12}
FULL = {
    "widths": [96, 128, 192, 256, 512, 1024, 2048],
    "kernels": [7, 5, 3, 3, 3, 3, 1],
    "input_size": 128,
}


def build(plan: dict, n_classes: int) -> keras.Model:
    layers = keras.layers
    made: dict[tuple, keras.layers.Layer] = {}

    def convolve(key: tuple, width: int, kernel: int, x):
        return made.setdefault(key, layers.Conv2D(width, kernel, padding="same", use_bias=False))(x)

    image = keras.Input((plan["input_size"], plan["input_size"], 3))
    before: dict[tuple, object] = {}
    from_image: dict[int, object] = {}
    outputs = []
    for step in range(plan["steps"]):
        x, copy = image, 0 if plan["shared"] else step
        for block, size in enumerate(zip(plan["widths"], plan["kernels"], strict=True)):
            x = layers.MaxPool2D(2)(x) if block else x
            for repeat in range(plan["depth"]):
                here = (block, repeat)
                if here != (0, 0):
                    x = convolve(("up", here, copy), *size, x)
                elif copy in from_image:
                    x = from_image[copy]
                else:
                    x = from_image[copy] = convolve(("up", here, copy), *size, x)
                if step:
                    x = layers.Add()([x, convolve(("across", here, copy), *size, before[here])])
                x = before[here] = layers.ReLU()(layers.BatchNormalization()(x))
        readout = made.setdefault(("readout", copy), layers.Dense(n_classes))
        outputs.append(readout(layers.GlobalAvgPool2D()(x)))
    return keras.Model(image, outputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--full-size", action="store_true")
    args = parser.parse_args()
    size, steps, n_classes = (FULL, 8, 565) if args.full_size else (SMALL, 4, 7)
    base = size | {"depth": 1, "steps": 1, "shared": True}
    plans = {
        "b": base,
        "b-d": base | {"depth": 2},
        "bl": base | {"steps": steps},
        "b-u": base | {"steps": steps, "shared": False},
    }
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    side = size["input_size"]
    arrays = {"images": rng.uniform(-1, 1, (2, side, side, 3)).astype(np.float32)}
    for name, plan in plans.items():
        model = build(plan, n_classes)
        # Fresh batch norms are all alike, and would hide a mix-up between steps.
        for weight in model.weights:
            if len(weight.shape) == 1:
                positive = "gamma" in weight.name or "variance" in weight.name
                weight.assign(rng.uniform(*((0.5, 1.5) if positive else (-0.3, 0.3)), weight.shape))
        logits = np.reshape(model.predict(arrays["images"], verbose=0), (-1, 2, n_classes))
        arrays[name] = logits.swapaxes(0, 1)
        # Both layouts: a whole model keeps its weights under "model_weights".
        (model.save if name == "b-d" else model.save_weights)(args.folder / f"{name}.h5")
    np.savez(args.folder / "outputs.npz", plans=json.dumps(plans), **arrays)


if __name__ == "__main__":
    main()
