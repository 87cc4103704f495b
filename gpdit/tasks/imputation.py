"""Fill gaps and forecast with any score (Chapter 13)."""

import torch
from torch import Tensor

from gpdit.diffusion import Score, sample
from gpdit.diffusion.schedule import HORIZON, T0, as_times, clean_from_score, signal_and_noise
from gpdit.diffusion.score import evaluate
from gpdit.diffusion.units import units_of
from gpdit.inputs import Array, count
from gpdit.probes.jacobian import mean_jacobian
from gpdit.process.conditioning import Posterior, Regression, as_observations

JACOBIAN_POINTS = 4


def impute(
    score: Score,
    data: Array,
    observed: Array | None = None,
    draws: int = 100,
    steps: int = 30,
    seed: int | None = None,
) -> Posterior:
    """Draw the missing entries of `data`, given the rest. A forecast is a missing tail.

    At each step of the sampler, the score's guess of the clean sequence is moved onto the
    observations by a regression, whose covariance comes from the score's own mean Jacobian. That
    is exact for a Gaussian score, up to the sampler's steps, and an approximation otherwise.

    Args:
        score: Any score that autograd can differentiate. A trained model takes and returns the
            user's units. Any other score must be of data that is centred and of scale about 1.
        data: ``(n, N, d)`` sequences, with Nd up to 4,096. Missing entries may hold anything.
        observed: True where an entry is known, of shape ``(N,)``, ``(N, d)`` or ``(n, N, d)``.
            None means wherever `data` is not NaN.
        draws: The completions of each sequence. A 95% interval takes at least 39.
        steps: The steps of the sampler.
        seed: Fixes the noise.
    """
    values, mask = as_observations(data, observed, getattr(score, "shape", None))
    units = units_of(score, values.shape[2])
    regression = Regression(units.standardise(values), mask)
    shape = (count("draws", draws, least=2), *values.shape)
    _check_start(score, values)

    def belief(x: Tensor, t: float) -> tuple[Tensor, Tensor]:
        """Tweedie's mean of the clean sequences, and one covariance for them all."""
        signal, noise = signal_and_noise(as_times(t))
        points = x[torch.linspace(0, len(x) - 1, JACOBIAN_POINTS).long()]
        jacobian = mean_jacobian(score, points, t)
        slopes, modes = torch.linalg.eigh((jacobian + jacobian.T) / 2)
        # A network's error can make a variance negative. Its size then says how little we know.
        variances = (noise / signal) ** 2 * (1 + noise**2 * slopes)
        variances = variances.clamp(min=variances[0].abs())
        mean = clean_from_score(evaluate(score, x, t), x, t)
        return mean.view(shape), (modes * variances) @ modes.T

    def guided(x: Tensor, t: float | Tensor) -> Tensor:
        signal, noise = signal_and_noise(as_times(t))
        return (signal * regression.correct(*belief(x, float(t))).view_as(x) - x) / noise**2

    size = (shape[0] * shape[1], *shape[2:])
    x = sample(guided, size, steps, "ode", seed=seed, device="cpu", dtype=torch.float64)
    with torch.no_grad():
        drawn = regression.draw(*belief(x, T0), seed)
    drawn = torch.where(mask, values, units.restore(drawn))
    return Posterior(drawn, torch.where(mask, values, drawn.mean(0)), drawn.std(0) * ~mask, False)


def _check_start(score: Score, like: Tensor) -> None:
    """The sampler starts from white noise, and never forgets it if that is wrong."""
    x = torch.ones_like(like[:1])
    if max((evaluate(score, y, HORIZON) + y).abs().max() for y in (x, -x)) > 0.2:
        raise ValueError(
            f"At t={HORIZON:g} this score is not yet that of white noise, so its data is far from "
            "mean 0 and scale 1. Standardise the data, or use gp.condition for a process."
        )
