"""Gradients inside ``torch.inference_mode``, which would otherwise forbid them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

Result = TypeVar("Result")


class _OrdinaryTensors(TorchFunctionMode):
    """Autograd cannot keep a tensor that was made in inference mode, but it can keep a copy."""

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        arguments: Sequence[Any] = (),
        keywords: dict[str, Any] | None = None,
    ) -> Any:
        named = {name: _ordinary(value) for name, value in (keywords or {}).items()}
        return function(*map(_ordinary, arguments), **named)


def _ordinary(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_ordinary, value))
    return value.clone() if isinstance(value, Tensor) and value.is_inference() else value


def with_gradients(compute: Callable[[], Result]) -> Result:
    """Call `compute` with autograd on, even if its tensors were made in inference mode."""
    with torch.inference_mode(False), torch.enable_grad():
        try:
            return compute()
        except RuntimeError:
            # Watching every operation is slow, so it is the second try. Any other error recurs.
            with _OrdinaryTensors():
                return compute()
