"""Where the arithmetic runs."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from ..errors import InputError
from ..networks.fuse import multiply

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CPU = torch.device("cpu")

# Each holds a batch's activations, and past this many they would mostly wait for Python.
_MOST_THREADS = 8
_SHARING_OUT = threading.Lock()  # the numbers of threads are global, and must be put back in order


def choose_device(device: str | torch.device) -> torch.device:
    if device == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(
            f'The device {device!r} cannot be used here. Try "auto", "cpu" or "cuda". '
            f"torch says: {str(error).partition(chr(10))[0]}"
        ) from error
    return torch.device(device)


def is_out_of_memory(error: RuntimeError) -> bool:
    """MPS raises a plain RuntimeError, and cuDNN and cuBLAS have wordings of their own."""
    words = ("out of memory", "ALLOC_FAILED")
    return isinstance(error, torch.OutOfMemoryError) or any(word in str(error) for word in words)


def times_transposed(a: Tensor, b: Tensor) -> Tensor:
    """Return a bᵀ. oneDNN uses AVX-512 on AMD's processors too, unlike MKL and OpenBLAS."""
    if a.is_cpu and torch.backends.mkldnn.is_available():
        return multiply(b.contiguous(), None, a.contiguous())  # strides would make it crawl
    return a @ b.T


def each(
    work: Callable[[Item], Outcome], items: Sequence[Item], *, in_threads: bool
) -> list[Outcome]:
    """Do the work for each item, with torch's threads shared out among several items at once.

    Cores that each take an item of their own never wait for one another, and keep it in cache.
    """
    cores = torch.get_num_threads()
    workers = min(cores, len(items), _MOST_THREADS)
    if not in_threads or workers < 2:
        return [work(item) for item in items]

    def take_share() -> None:
        torch.get_num_threads()  # a thread's first call would reset its number
        torch.set_num_threads(cores // workers)

    with _SHARING_OUT, threadpool_limits(cores // workers, "blas"):
        pool = ThreadPoolExecutor(workers, initializer=take_share)
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(cores)
