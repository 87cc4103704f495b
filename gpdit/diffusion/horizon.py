"""Choose the time at which a sampler starts, and warn if it is too early (Chapter 7).

A sampler starts from white noise at the horizon T. In a mode of variance c, the fraction
q ≈ c/(c + eᵀ) of that initialisation error persists. The SDE then loses the fraction q² of the
mode's variance and q of its mean. The ODE, which injects no fresh noise, loses q and √q.
"""

import math
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from gpdit.diffusion.schedule import HORIZON, T0, sigma
from gpdit.diffusion.score import Score, evaluate, owner_of
from gpdit.inputs import warn

# Relative errors of a variance, and errors of a mean in standard deviations. The default horizon
# is kept within the tolerated error, since trained models know no other. A longer one aims at the
# target.
TOLERATED_ERROR, TARGET_ERROR, WARNING_ERROR = 0.1, 0.01, 0.15
# A start with ‖s + y‖² below this, about a tenth of WARNING_ERROR², costs no further call.
NEGLIGIBLE_RESIDUAL = 0.002
STOCHASTIC = ("sde", "dpm")


class Extent(NamedTuple):
    """The largest eigenvalue of a law's covariance, and its largest mean in standard deviations."""

    top_variance: float
    offset: float

    @classmethod
    def of(cls, mode_variances: Tensor, mean: Tensor, entry_variances: Tensor) -> Self:
        offsets = mean.abs() / (entry_variances + sigma(T0) ** 2).sqrt()
        return cls(mode_variances.max().item(), offsets.max().item())

    def horizon(self, method: str, error: float) -> float:
        """The horizon at which neither the variance nor the mean is off by more than `error`."""
        q = min(math.sqrt(error), error / max(self.offset, error))
        return math.log(max(self.top_variance, T0) / (q if method in STOCHASTIC else q**2))


def extent_of(score: Score) -> Extent | None:
    """The `Extent` of the law behind `score`, or None if that law is unknown."""
    extent = getattr(owner_of(score), "extent", None)
    return extent if isinstance(extent, Extent) else None


def choose_horizon(score: Score, method: str) -> float:
    """The default horizon, or a longer one if the law behind `score` is known to need it."""
    extent = extent_of(score)
    if extent is None or extent.horizon(method, TOLERATED_ERROR) <= HORIZON:
        return HORIZON
    return extent.horizon(method, TARGET_ERROR)


@torch.no_grad()
def warn_of_short_horizon(score: Score, y: Tensor, s: Tensor, horizon: float, method: str) -> None:
    """Warn unless the score `s` of the initial noise `y` is close to −y, that of white noise."""
    if (s + y).square().sum() <= NEGLIGIBLE_RESIDUAL * len(y):
        return
    # s + y is the score at 0, plus qy in each mode. The top eigenvector dominates that sum, so
    # one more step of the power method gives its q.
    at_zero = evaluate(score, torch.zeros_like(y), horizon)
    direction = functional.normalize((s + y - at_zero).flatten(1)).view_as(y)
    change = evaluate(score, y + direction, horizon) + direction - s
    q = (change * direction).flatten(1).sum(dim=1).mean().abs().item()
    variance_error, bias = q, at_zero.square().mean((0, 1)).max().sqrt().item()
    if method in STOCHASTIC:
        variance_error, bias = q**2, bias * math.sqrt(max(q, math.exp(-horizon)))
    faults = ["have the wrong variance"] * (variance_error > WARNING_ERROR)
    faults += ["fall short of their mean"] * (bias > WARNING_ERROR)
    if faults:
        warn(
            f"At horizon={horizon:g} this score is not yet that of white noise, so the samples "
            f"{' and '.join(faults)}. Standardise the data, or pass a longer horizon. A trained "
            f"model knows none beyond {HORIZON:g}: train it on shorter sequences."
        )
