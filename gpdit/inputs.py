"""Turn what a caller passes into checked numbers and tensors, or say what is wrong with it."""

import inspect
import math
import numbers
import traceback
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile
from typing import TypeAlias

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

Array: TypeAlias = Tensor | npt.ArrayLike
MAX_DENSE_SIZE = 8192
MOST_DRAWN_VALUES = 2**31

_waiting = ContextVar("waiting", default=True)


@contextmanager
def without_waiting() -> Iterator[None]:
    """Skip the checks of values that would make the host wait for a GPU."""
    token = _waiting.set(False)
    try:
        yield
    finally:
        _waiting.reset(token)


def warn(message: str) -> None:
    """Warn from the caller's own line, however deep in the package the cause was found."""
    frames = traceback.walk_stack(inspect.currentframe())
    packages = (frame.f_globals.get("__name__", "").split(".")[0] for frame, _ in frames)
    inside = takewhile(lambda package: package in ("gpdit", "torch", "contextlib"), packages)
    warnings.warn(message, stacklevel=len(list(inside)) + 1)


def found(faults: Tensor) -> bool:
    """Whether any of `faults` is True."""
    return (faults.is_cpu or _waiting.get()) and bool(faults.any())


def found_non_finite(values: Tensor) -> bool:
    """A finite sum clears all the values in one pass. One that is not may only have overflowed."""
    return found(~values.detach().sum().isfinite()) and found(~values.isfinite())


def not_numbers(name: str, value: object) -> TypeError:
    remedy = "Pass an array, a nested list or a tensor."
    if hasattr(value, "windows"):
        remedy = (
            "Pass table.windows(length), or some rows with their gaps: table.values[None, a:b]."
        )
    return TypeError(
        f"{name} must hold numbers in rows of equal length, but this {type(value).__name__} does "
        f"not. {remedy}"
    )


def _from_array(name: str, value: npt.ArrayLike) -> Tensor:
    try:
        # A copy, because torch cannot view reversed or read-only arrays.
        tensor = torch.from_numpy(np.array(value, order="C"))
    except (TypeError, ValueError) as error:
        raise not_numbers(name, value) from error
    if _is_masked(value):
        raise ValueError(
            f"{name} has masked entries, whose hidden values would be taken for data. Leave out "
            "the sequences that have any, or fill them first with impute or gp.condition."
        )
    return tensor


def _is_masked(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(_is_masked(part) for part in value if not isinstance(part, int | float))
    return isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value)


def as_tensor(name: str, value: Array) -> Tensor:
    """A finite floating-point tensor. Floats keep their precision; the rest become float64."""
    tensor = value if isinstance(value, Tensor) else _from_array(name, value)
    if tensor.is_complex():
        raise TypeError(f"{name} is complex. Pass real numbers.")
    if not tensor.is_floating_point():
        tensor = tensor.double()
    if found_non_finite(tensor):
        bad = ~tensor.isfinite()
        place = f", first at index {tuple(bad.nonzero()[0].tolist())}" if tensor.ndim else ""
        raise ValueError(f"{name} holds NaN or infinity{place}. Remove or replace such values.")
    return tensor


def as_constant(name: str, value: Array) -> Tensor:
    """A parameter of a law, on the CPU. No gradient reaches it."""
    tensor = as_tensor(name, value)
    if tensor.requires_grad:
        warn(
            f"{name} requires a gradient, but is taken as a constant and will get none. Detach "
            "it. To learn a kernel, use fit_process or architecture='unrolled'."
        )
    return tensor.detach().cpu()


def as_sequences(name: str, value: Array, frames: tuple[int, int] | None = None) -> Tensor:
    """A ``(batch, N, d)`` tensor, with ``(N, d)`` equal to `frames` if that is given."""
    tensor = as_tensor(name, value)
    if tensor.ndim != 3 or 0 in tensor.shape or frames not in (None, tuple(tensor.shape[1:])):
        length, channels = frames or ("N", "d")
        raise ValueError(
            f"{name} has shape {tuple(tensor.shape)}, but must be (batch, {length}, {channels}) "
            f"with no empty axis: sequences, frames, channels. Use {name}[None] for a single "
            f"sequence and {name}[..., None] for a single channel."
        )
    return tensor


def as_context(name: str, value: Array, length: int, channels: int | None = None) -> Tensor:
    """An ``(n, N, k)`` context. An ``(N, k)`` one is one row, and one frame stands for all."""
    tensor = as_tensor(name, value)
    context = tensor[None] if tensor.ndim == 2 and len(tensor) == length else tensor
    fits = context.ndim == 3 and 0 not in context.shape and context.shape[1] in (1, length)
    if not fits or channels not in (None, context.shape[2]):
        k = channels or "k"
        raise ValueError(
            f"{name} has shape {tuple(tensor.shape)}, but must be (n, {length}, {k}): sequences, "
            f"frames, features. One label for each sequence may be (n, 1, {k})."
        )
    _warn_of_rounding(name, context.detach().cpu().double())
    return context.expand(-1, length, -1)


def _warn_of_rounding(name: str, context: Tensor) -> None:
    """Networks work in float32, which has no digits left for the steps between Unix times."""
    errors = (context.float() - context).abs().amax((0, 1))
    steps = context.flatten(0, 1).diff(dim=0).abs()
    if len(steps) and (errors > 0.01 * steps.where(steps > 0, math.nan).nanmedian(0).values).any():
        warn(f"{name} has values too large for float32 to keep their steps. Subtract an origin.")


def one_for_each(name: str, context: Tensor, n: int) -> Tensor:
    """`context` with one row for each of `n` sequences."""
    if len(context) not in (1, n):
        raise ValueError(
            f"{name} has {len(context):,} rows for {n:,} sequences. Pass one row for each "
            "sequence, or one for all."
        )
    return context.expand(n, -1, -1)


def real(name: str, value: float) -> float:
    """A finite Python float."""
    tensor = as_tensor(name, value)
    if tensor.ndim or isinstance(value, bool):
        raise TypeError(f"{name} must be a single number, got {value!r}.")
    return tensor.item()


def positive(name: str, value: float, below: float = math.inf) -> float:
    """A float strictly between 0 and `below`."""
    number = real(name, value)
    if not 0 < number < below:
        remedy = "above 0" if below == math.inf else f"strictly between 0 and {below:g}"
        raise ValueError(f"{name}={number:g} is out of range. Pass a number {remedy}.")
    return number


def count(name: str, value: int, least: int = 1, most: float = math.inf) -> int:
    """A whole number from `least` to `most`."""
    number = value.item() if isinstance(value, Tensor) and value.ndim == 0 else value
    if isinstance(number, bool) or not isinstance(number, numbers.Integral):
        raise TypeError(f"{name}={value!r} is not an integer. Pass one of {least} or more.")
    if number < least:
        raise ValueError(f"{name}={number} is too small. Pass an integer of {least} or more.")
    if int(number) > most:
        raise ValueError(f"{name}={number:,} is past the limit of {most:,}. Pass fewer.")
    return int(number)


def channel_names(name: str, value: Sequence[str], channels: int) -> tuple[str, ...]:
    """One string for each channel."""
    if isinstance(value, str) or len(value) != channels:
        raise ValueError(f"{name}={value!r} does not fit. Pass a list of {channels} names.")
    return tuple(map(str, value))


def check_dense_size(name: str, size: int, remedy: str = "Use shorter sequences.") -> None:
    """Refuse a square matrix of `size` rows before it fills the memory."""
    if size > MAX_DENSE_SIZE:
        raise ValueError(
            f"{name}={size:,} needs a dense matrix past the limit of {MAX_DENSE_SIZE:,} rows. "
            + remedy
        )


def draw_count(name: str, n: int, shape: Sequence[int], least: int = 1) -> int:
    """The number of arrays of this `shape` to draw, if they are within the limit together."""
    return count(name, n, least, most=MOST_DRAWN_VALUES // math.prod(shape))


def one_of(name: str, value: str, options: Collection[str]) -> str:
    """One of the names in `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name}={value!r} is unknown. Choose {' or '.join(map(repr, options))}.")
    return value
