"""Where a network runs."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from ..errors import InputError

CPU = torch.device("cpu")
_CUDNN_FLAGS = threading.Lock()  # they are global, so one thread would restore them under another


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


@contextmanager
def inference(device: torch.device) -> Iterator[None]:
    """Run without gradients, in full float32. cuDNN's default keeps only 10 bits of each."""
    with torch.no_grad(), ExitStack() as stack:
        if device.type == "cuda":
            stack.enter_context(_CUDNN_FLAGS)
            stack.enter_context(
                torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
            )
        yield
