"""Fill gaps and forecast with any score (Chapter 13)."""

from collections import deque
from functools import partial

import numpy as np
import torch
from torch import Tensor

from gpdit.diffusion import Score, time_grid
from gpdit.diffusion.horizon import choose_horizon, extent_of
from gpdit.diffusion.samplers import flow, warn_of_few_steps
from gpdit.diffusion.schedule import HORIZON, T0, as_times, clean_from_score, signal_and_noise
from gpdit.diffusion.score import evaluate, evaluate_flat
from gpdit.diffusion.units import units_of, warn_of_hidden_units
from gpdit.frames import Frame, axes, frame_of
from gpdit.inputs import Array, draw_count, positive
from gpdit.probes.jacobian import mean_jacobian
from gpdit.process.conditioning import Posterior, Regression, as_observations, covariance_root
from gpdit.randomness import make_generator

JACOBIAN_POINTS = 4


def impute(
    score: Score,
    data: Array,
    observed: Array | None = None,
    draws: int = 100,
    steps: int = 30,
    seed: int | None = None,
    noise: float | None = None,
) -> Posterior:
    """Draw the missing entries of `data`, given the rest. A forecast is a missing tail.

    At each step of the sampler, the score's guess of the clean sequence is moved onto the
    observations by a regression, whose covariance comes from the score's own mean Jacobian. That
    is exact for a Gaussian score, up to the sampler's steps, and an approximation otherwise.
    The Jacobian is taken along unconditional samples, so no sequence affects another's result.

    Args:
        score: Any score that autograd can differentiate. One with units, such as a trained
            model, takes and returns the user's. Any other must be of data that is centred and of
            scale about 1.
        data: ``(n, N, d)`` sequences or clips, with Nd up to 4,096. Missing entries may hold
            anything.
        observed: True where an entry is known, of shape ``(N,)``, ``(N, d)`` or ``(n, N, d)``.
            None means wherever `data` is not NaN.
        draws: The completions of each sequence. A 95% interval takes at least 39.
        steps: The steps of the sampler.
        seed: Fixes the noise.
        noise: The standard deviation of an independent error in every reading. A smooth law needs
            it for rounded data.
    """
    shape = getattr(score, "shape", None) or (np.shape(data)[1:] if axes(data) > 3 else None)
    frame = frame_of(score) if hasattr(score, "shape") else Frame(shape[1:]) if shape else None
    values, mask = as_observations(data, observed, shape, frame)
    frame, own = frame or Frame((values.shape[2],)), score
    if frame.is_picture:
        score = partial(evaluate_flat, own, frame=frame)
    units = units_of(own, values.shape[2])
    _check_start(score, values)
    if extent_of(own) is None and getattr(own, "normalisation", None) is None:
        usual = values.sum((0, 1)) / mask.sum((0, 1)).clamp(min=1)
        warn_of_hidden_units(score, values.where(mask, usual), T0)
    draws = draw_count("draws", draws, values.shape, least=2)
    errors = 0 if noise is None else (positive("noise", noise) / units.scale) ** 2
    guide = _Guide(score, units.standardise(values), mask, errors * torch.ones_like(values[0]))
    grid = time_grid(steps, T0, choose_horizon(own, "ode"))
    warn_of_few_steps(own, grid, "ode")
    start = [_white(seed, "scouts", (JACOBIAN_POINTS, *values.shape[1:]))]
    start.append(_white_for_each(seed, "start", draws, values).flatten(0, 1))
    x = deque(flow(guide, torch.cat(start), grid), maxlen=1)[0][1]
    drawn = units.restore(guide.draw(x, _white_for_each(seed, "last draw", draws, values)))
    if bounds := getattr(own, "bounds", None):
        drawn = bounds.respected(drawn, frame)
    drawn = torch.where(mask, values, drawn)
    mean = torch.where(mask, values, drawn.mean(0))
    return Posterior(drawn, mean, drawn.std(0) * ~mask, False).shaped(frame)


class _Guide:
    """The guided score of a batch: a few unconditional samples, then every sequence's draws.

    The unconditional samples are where the Jacobian is taken.
    """

    def __init__(self, score: Score, values: Tensor, mask: Tensor, errors: Tensor) -> None:
        self.score, self.values, self.mask, self.errors = score, values, mask, errors.flatten()

    def __call__(self, x: Tensor, t: float | Tensor) -> Tensor:
        signal, noise = signal_and_noise(as_times(t))
        unconditional, means, regression = self._denoised(x, float(t))
        clean = torch.cat([unconditional, regression.given(means).guesses.flatten(0, 1)])
        return (signal * clean - x) / noise**2

    @torch.no_grad()
    def draw(self, x: Tensor, z: Tensor) -> Tensor:
        """Clean sequences, from the sampler's last `x` and fresh noise."""
        _, means, regression = self._denoised(x, T0)
        regression.given(means).warn_if_implausible()
        return regression.given(means + (z.flatten(2) @ regression.root).view_as(z)).guesses

    def _denoised(self, x: Tensor, t: float) -> tuple[Tensor, Tensor, Regression]:
        """Tweedie's means of the unconditional samples and the draws, and one shared covariance."""
        signal, noise = signal_and_noise(as_times(t))
        jacobian = mean_jacobian(self.score, x[:JACOBIAN_POINTS], t)
        slopes, modes = torch.linalg.eigh((jacobian + jacobian.T) / 2)
        # A network's error can make a variance negative. Its size then says how little we know.
        variances = (noise / signal) ** 2 * (1 + noise**2 * slopes)
        variances = variances.clamp(min=variances[0].abs())
        if self.errors.any():
            covariance = (modes * variances) @ modes.T + torch.diag(self.errors)
            variances, modes = torch.linalg.eigh(covariance)
        regression = Regression(self.values, self.mask, covariance_root(variances, modes))
        means = clean_from_score(evaluate(self.score, x, t), x, t)
        draws = means[JACOBIAN_POINTS:].view(-1, *self.values.shape)
        return means[:JACOBIAN_POINTS], draws, regression


def _white(seed: int | None, purpose: str, shape: tuple[int, ...]) -> Tensor:
    return torch.randn(shape, generator=make_generator(seed, purpose), dtype=torch.float64)


def _white_for_each(seed: int | None, purpose: str, draws: int, like: Tensor) -> Tensor:
    """``(draws, n, N, d)`` noise, in which a sequence's own does not depend on n."""
    shape = (draws, *like.shape[1:])
    return torch.stack([_white(seed, f"{purpose} {k}", shape) for k in range(len(like))], dim=1)


def _check_start(score: Score, like: Tensor) -> None:
    """The sampler starts from white noise, and never forgets it if that is wrong."""
    # A constant alone is nothing like noise, and a gate would take it for a very smooth law.
    x = 1 + _white(0, "check of the start", like[:1].shape)
    if max((evaluate(score, y, HORIZON) + y).abs().max() for y in (x, -x)) > 0.2:
        raise ValueError(
            f"At t={HORIZON:g} this score is not yet that of white noise, so its data is far from "
            "mean 0 and scale 1. Standardise the data, or use gp.condition for a process."
        )
