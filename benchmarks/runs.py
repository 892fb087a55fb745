"""Many small training runs, side by side."""

import os
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor


def train_side_by_side(runs: Iterable[list[str]]) -> None:
    """Run `humanrt train` with each list of arguments. A small network uses one core best."""

    def train(arguments: list[str]) -> None:
        command = [sys.executable, "-m", "humanrt", "train", *arguments]
        subprocess.run(command, check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(train, runs))
