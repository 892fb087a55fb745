"""Reading out many models, here or on an executor's workers, without one failure ending all."""

import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import as_completed
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from .errors import InputError
from .evidence import Evidence
from .progress import progress_bar

Model = TypeVar("Model")


def sweep(
    read: Callable[[Model, str], Evidence], models: Mapping[str, Model], executor: Any
) -> tuple[dict[str, Evidence], dict[str, str]]:
    """Return each model's evidence, and why the others failed. If all do, that is an error."""
    evidence, failures = {}, {}
    for label, job in _jobs(read, models, executor).items():
        try:
            evidence[label] = job()
        except Exception as error:
            failures[label] = str(error) if isinstance(error, InputError) else _describe(error)
            if len(models) == 1:
                raise InputError(f"{label} failed. {failures[label]}") from error
    if not evidence:
        raise InputError("\n".join(["Every model failed.", *map(": ".join, failures.items())]))
    return evidence, failures


def _describe(error: Exception) -> str:
    """Name the last line of the user's own code that ran, without its folder."""
    libraries = (str(Path(__file__).parent), *sysconfig.get_paths().values())
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    where = [f"(in {f.name}, line {f.lineno} of {Path(f.filename).name})" for f in own[-1:]]
    return " ".join([f"{type(error).__name__}: {error}", *where, *getattr(error, "__notes__", ())])


def _jobs(
    read: Callable[[Model, str], Evidence], models: Mapping[str, Model], executor: Any
) -> dict[str, Callable[[], Evidence]]:
    if executor is None:
        return {label: partial(read, model, label) for label, model in models.items()}
    if hasattr(executor, "get_executor"):
        # Dask's client. This fetches each result at once, so that a worker's death cannot lose it.
        executor = executor.get_executor(pure=False)
    if not hasattr(executor, "submit"):
        raise InputError(
            "executor must be a dask.distributed.Client or a concurrent.futures.Executor, "
            f"not {type(executor).__name__}."
        )
    futures = {label: executor.submit(read, model, label) for label, model in models.items()}
    try:
        with progress_bar("Models", len(futures)) as advance:
            for _ in as_completed(futures.values()):
                advance(1)
    finally:  # after Ctrl-C, the workers should not go on to the rest
        for future in futures.values():
            future.cancel()
    return {label: future.result for label, future in futures.items()}


@contextmanager
def connect(scheduler: str | None) -> Iterator[Any]:
    """Yield a client of the Dask scheduler at this address, or None for no address."""
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            '--scheduler needs Dask. In humanrt\'s folder, run: pip install ".[cluster]"'
        ) from error
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. It should look like tcp://HOST:8786. "
            f"Dask says: {error}"
        ) from error
    with client:
        yield client
