"""How late a sampler must start, and whether it did (Chapter 7).

From white noise at the horizon T, a mode of variance c keeps a memory q ≈ c/(c + eᵀ) of that
wrong start. The SDE then loses the share q² of its variance and q of its mean. The ODE, which
adds no noise to forget by, loses q and √q.
"""

import math
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from gpdit.diffusion.schedule import HORIZON, T0, sigma
from gpdit.diffusion.score import Score, evaluate
from gpdit.inputs import warn

# Shares of a variance, and errors of a mean in standard deviations. The usual horizon is kept
# while it loses less than the first, since trained models know no other. A longer one aims at the
# second. A warning takes the third.
TOLERATED, AIMED_AT, HARMFUL = 0.1, 0.01, 0.15
# A start with ‖s + y‖² below this, about a tenth of HARMFUL², costs no further call.
UNREMARKABLE = 0.002


class Extent(NamedTuple):
    """The variance of a law's widest mode, and its largest mean in standard deviations."""

    widest: float
    offset: float

    @classmethod
    def of(cls, mode_variances: Tensor, mean: Tensor, entry_variances: Tensor) -> Self:
        offsets = mean.abs() / (entry_variances + sigma(T0) ** 2).sqrt()
        return cls(mode_variances.max().item(), offsets.max().item())

    def horizon(self, method: str, loss: float) -> float:
        """The horizon at which neither the variance nor the mean is off by more than `loss`."""
        memory = min(math.sqrt(loss), loss / max(self.offset, loss))
        return math.log(max(self.widest, T0) / (memory if method == "sde" else memory**2))


def extent_of(score: Score) -> Extent | None:
    """That of the law behind `score`, where it is known."""
    extent = getattr(getattr(score, "__self__", score), "extent", None)
    return extent if isinstance(extent, Extent) else None


def choose_horizon(score: Score, method: str) -> float:
    extent = extent_of(score)
    if extent is None or extent.horizon(method, TOLERATED) <= HORIZON:
        return HORIZON
    return extent.horizon(method, AIMED_AT)


@torch.no_grad()
def warn_of_short_horizon(score: Score, y: Tensor, s: Tensor, horizon: float, method: str) -> None:
    """Judge a start `y` by its score `s`, which would be −y if the law were white noise by then."""
    if (s + y).square().sum() <= UNREMARKABLE * len(y):
        return
    # s + y is the pull of the mean, plus qy in each mode. That leans towards the widest mode, so
    # one more step of the power method gives its q.
    pull = evaluate(score, torch.zeros_like(y), horizon)
    lean = functional.normalize((s + y - pull).flatten(1)).view_as(y)
    change = evaluate(score, y + lean, horizon) + lean - s
    memory = (change * lean).sum((1, 2)).mean().abs().item()
    lost, bias = memory, pull.square().mean((0, 1)).max().sqrt().item()
    if method == "sde":
        lost, bias = memory**2, bias * math.sqrt(max(memory, math.exp(-horizon)))
    faults = ["have the wrong variance"] * (lost > HARMFUL)
    faults += ["fall short of their mean"] * (bias > HARMFUL)
    if faults:
        warn(
            f"At horizon={horizon:g} this score is not yet that of white noise, so the samples "
            f"{' and '.join(faults)}. Standardise the data, or pass a longer horizon. A trained "
            f"model knows none beyond {HORIZON:g}: train it on shorter sequences."
        )
