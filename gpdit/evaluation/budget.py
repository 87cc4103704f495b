"""The four causes of a sampler's error, each beside its bound (Chapter 7)."""

import math
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from gpdit.diffusion import Score, alpha, sigma, time_grid
from gpdit.diffusion.schedule import HORIZON, T0
from gpdit.evaluation.gaussians import Gaussian, kl_divergence
from gpdit.evaluation.girsanov import girsanov_integral
from gpdit.evaluation.laws import NotLinearError, dense_size, linear_parts, sampler_law
from gpdit.evaluation.units import law_seen_by
from gpdit.inputs import positive
from gpdit.process import GaussianProcess
from gpdit.process.gaussian_process import require_process


class Term(NamedTuple):
    """An error, and the bound of Chapter 7 on it. `exact` is None where it cannot be computed."""

    exact: float | None
    bound: float


@dataclass(frozen=True)
class ErrorBudget:
    """What each cause would cost if it were the only one, and what the last three cost together.

    Attributes:
        early_stopping: W₂² between the clean law and the law at t0.
        mixing: The KL from starting at white noise. This and the rest are KL(P_t0 ‖ output).
        discretisation: The KL from taking finite steps.
        score: The KL from the error of the score.
        total: The KL of the sampler as it really runs.
    """

    early_stopping: Term
    mixing: Term
    discretisation: Term
    score: Term
    total: Term


def error_budget(
    score: Score, gp: GaussianProcess, steps: int = 100, t0: float = T0, horizon: float = HORIZON
) -> ErrorBudget:
    """Split the error of the SDE sampler into its causes (Chapter 7).

    For a score that is not linear, the last two terms have no exact value, and their bounds are
    Monte Carlo estimates from `girsanov_integral`. A trained model is judged in its own units.
    """
    require_process(gp)
    grid = time_grid(steps, t0, horizon)
    gp = cast(GaussianProcess, law_seen_by(score, gp, t0))

    def error(score: Score, steps: int | None, start: Gaussian | None) -> float:
        law = sampler_law(score, gp.shape, steps, "sde", t0, horizon, start)
        return kl_divergence(Gaussian.of(gp, t0), law)

    dense_size(gp.shape)
    top = Gaussian.of(gp, horizon)
    mixing, frozen = mixing_error(gp, t0, horizon), discretisation_bound(gp, steps, t0, horizon)
    try:
        alone = Term(error(score, None, top), _linear_integral(score, gp, t0, horizon))
        total: float | None = error(score, steps, None)
        on_grid = _weighted_errors(score, gp, grid[:-1], -grid.diff())
    except NotLinearError:
        alone, total = Term(None, girsanov_integral(score, gp, t0, horizon).value), None
        on_grid = girsanov_integral(score, gp, t0, horizon, steps=steps).value
    return ErrorBudget(
        early_stopping=early_stopping_error(gp, t0),
        mixing=mixing,
        discretisation=Term(error(gp.score, steps, top), frozen),
        score=alone,
        total=Term(total, mixing.bound + (math.sqrt(frozen) + math.sqrt(on_grid)) ** 2),
    )


def early_stopping_error(gp: GaussianProcess, t0: float = T0) -> Term:
    """W₂²(P_0, P_t0), and its bound (1 − α)²(tr C + ‖μ‖²) + σ²Nd."""
    require_process(gp)
    c, shrink = gp.spectrum(), (1 - alpha(t0)) ** 2
    shift = shrink * gp.mean.square().sum()
    exact = shift + (gp.spectrum(t0).sqrt() - c.sqrt()).square().sum()
    return Term(exact.item(), (shift + shrink * c.sum() + sigma(t0) ** 2 * len(c)).item())


def mixing_error(gp: GaussianProcess, t0: float = T0, horizon: float = HORIZON) -> Term:
    """The KL at `t0` of the ideal sampler from white noise, and its bound KL(P_T ‖ N(0, I))."""
    require_process(gp)
    t0 = positive("t0", t0, below=positive("horizon", horizon))
    (lam, u), (omega, v) = map(torch.linalg.eigh, (gp.temporal_cov, gp.spatial_cov))
    c = torch.outer(lam.clamp(min=0), omega.clamp(min=0))
    excess, offset = math.exp(-horizon) * (c - 1), alpha(horizon) * u.T @ gp.mean @ v
    a = alpha(t0) ** 2 * c + sigma(t0) ** 2
    # The reverse SDE shrinks an error in a mode's mean by this factor, and in its variance by the
    # square of it.
    factor = math.exp((t0 - horizon) / 2) * a / (1 + excess)
    variance = a - factor**2 * excess
    exact = _mode_kl(factor**2 * excess / variance, (factor * offset) ** 2 / variance)
    return Term(exact, _mode_kl(excess, offset**2))


def _mode_kl(excess: Tensor, squared_shift: Tensor) -> float:
    return (excess - excess.log1p() + squared_shift).sum().item() / 2


def discretisation_bound(
    gp: GaussianProcess, steps: int = 100, t0: float = T0, horizon: float = HORIZON
) -> float:
    """½∫E‖s(x_t, t) − s(x_tk, t_k)‖² dt, where the step that holds t begins at t_k."""
    require_process(gp)
    grid = time_grid(steps, t0, horizon)
    h, a = -grid.diff()[:, None], gp.spectrum(grid)
    own = h + (a[:-1] / a[1:]).log()
    return (own + (h + 4 * torch.expm1(-h / 2)) / a[:-1]).sum().item() / 2


def _linear_integral(score: Score, gp: GaussianProcess, t0: float, horizon: float) -> float:
    """The Girsanov integral of a linear score, by Gauss–Legendre quadrature in log t."""
    nodes, weights = map(torch.from_numpy, np.polynomial.legendre.leggauss(48))
    span = math.log(horizon / t0)
    times = t0 * torch.exp(span * (nodes + 1) / 2)
    return _weighted_errors(score, gp, times, weights * times * span / 2)


def _weighted_errors(score: Score, gp: GaussianProcess, times: Tensor, weights: Tensor) -> float:
    """½ Σ weight · E‖ŝ − s‖² for a linear score, exactly."""
    total = 0.0
    for t, weight in zip(times.tolist(), weights.tolist(), strict=True):
        (matrix, offset), cov = linear_parts(score, gp.shape, t), gp.covariance(t)
        wrong = matrix + torch.linalg.inv(cov)
        at_mean = matrix @ (alpha(t) * gp.mean.flatten()) + offset
        total += weight * ((wrong @ cov * wrong).sum() + at_mean.square().sum()).item() / 2
    return total
