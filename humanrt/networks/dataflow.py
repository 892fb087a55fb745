"""Telling a network's trunk from its side branches, by following the image through it."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class Dataflow(TorchDispatchMode):
    """Records when each tensor that derives from the images is made, and when it is last used."""

    def __init__(self, images: Tensor) -> None:
        super().__init__()
        self.now = 0
        self._spans = [[0, 0]]
        self._by_address = dict.fromkeys(_addresses(images), self._spans[0])

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        output = func(*args, **(kwargs or {}))
        self.now += 1
        read = _addresses((args, kwargs)) & self._by_address.keys()
        for address in read:
            self._by_address[address][1] = self.now
        for address in _addresses(output) - read:
            self._by_address.pop(address, None)  # freed memory, in use again
            if read:
                self._spans.append([self.now, self.now])
                self._by_address[address] = self._spans[-1]
        return output

    def has_one_path(self, moment: int) -> bool:
        """Once the pass is over: did a single tensor hold all that was needed from then on?"""
        return sum(made <= moment < last_used for made, last_used in self._spans) <= 1


def _addresses(values: object) -> set[int]:
    """Views and in-place results share an address with their source."""
    dense = [v for v in tree_leaves(values) if isinstance(v, Tensor) and v.layout == torch.strided]
    return {tensor.untyped_storage().data_ptr() for tensor in dense if tensor.numel()}
