"""The `Score` protocol, and the validation that all scores share."""

from typing import Protocol

import torch
from torch import Tensor

from gpdit.frames import Frame
from gpdit.inputs import found_non_finite
from gpdit.modes import with_gradients


class Score(Protocol):
    """Any callable ``score(x, t)`` that estimates the gradient of the noised log-density.

    `x` is ``(batch, N, d)`` or a batch of clips, and `t` is a float or a ``(batch,)`` tensor. The
    result has the shape, dtype and device of `x`. A score of standardised data says so with an
    attribute ``normalisation``, which `with_units` attaches.
    """

    def __call__(self, x: Tensor, t: float | Tensor, /) -> Tensor: ...


def owner_of(score: Score) -> object:
    """The law whose method `score` is, or else `score` itself."""
    return getattr(score, "__self__", score)


def evaluate(score: Score, x: Tensor, t: float | Tensor) -> Tensor:
    """Call any score, and refuse a result that has the wrong shape or is not finite."""
    if not callable(score):
        raise TypeError(
            f"score is a {type(score).__name__}, which cannot be called. "
            "Pass a function of (x, t), such as gp.score or a trained model."
        )
    try:
        value = torch.as_tensor(score(x, t))
    except RuntimeError:
        if torch.is_grad_enabled():
            raise
        # A score that differentiates a log-density needs the autograd that the caller turned off.
        value = with_gradients(lambda: score(x.clone(), t)).detach()
    if value.shape != x.shape:
        raise ValueError(
            f"score returned shape {tuple(value.shape)} for x of shape {tuple(x.shape)}. "
            "Make it return the shape of x."
        )
    if found_non_finite(value):
        raise ValueError(
            f"score returned NaN or infinity at t={torch.as_tensor(t).min():g}"
            f"{' or later' * torch.is_tensor(t)}. Check its formula there, or raise t0."
        )
    return value.to(x)


def evaluate_flat(score: Score, x: Tensor, t: float | Tensor, frame: Frame) -> Tensor:
    """`evaluate` on ``(batch, N, d)`` sequences, for a score that takes frames as `frame`."""
    return frame.flatten(evaluate(score, frame.unflatten(x, 0.0), t))


def cast_like(result: Tensor, x: Tensor) -> Tensor:
    """A score's result in the dtype and on the device of its input `x`."""
    result = result.to(x)
    if found_non_finite(result):
        raise ValueError(
            f"The score overflowed {x.dtype} on an x with entries up to {x.abs().max():.3g}. "
            "Rescale x, or use a larger t."
        )
    return result
