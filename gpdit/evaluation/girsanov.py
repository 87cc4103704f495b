"""The integral of a score's squared error, which bounds the KL of its samples (Chapter 7)."""

import math
from typing import NamedTuple

import torch

from gpdit.diffusion import Law, Score, time_grid
from gpdit.diffusion.law import noisy_draws
from gpdit.diffusion.schedule import HORIZON, T0
from gpdit.evaluation.metrics import squared_errors
from gpdit.evaluation.units import law_seen_by
from gpdit.inputs import count
from gpdit.randomness import make_generator

STRATA = 16


class Estimate(NamedTuple):
    """A Monte Carlo mean and its standard error."""

    value: float
    standard_error: float


def girsanov_integral(
    score: Score,
    gp: Law,
    t0: float = T0,
    horizon: float = HORIZON,
    *,
    steps: int | None = None,
    n: int = 2048,
    seed: int | None = 0,
) -> Estimate:
    """An unbiased estimate of ½∫E‖ŝ − s‖² dt from `t0` to `horizon`, for any score (Chapter 7).

    Args:
        score: Any score. A trained model is compared in its standardised units.
        gp: The true law, in the user's units.
        t0: The lower limit.
        horizon: The upper limit.
        steps: Hold the error fixed over each of this many steps, as the SDE sampler does.
        n: The number of noisy sequences to use, at least 256.
        seed: Fixed by default, so that all scores are measured on the same points.
    """
    rounds = count("n", n, least=256) // STRATA
    grid = time_grid(1 if steps is None else steps, t0, horizon)
    gp, generator = law_seen_by(score, gp, t0), make_generator(seed, "girsanov")
    # Each round has one time in each of 16 equal stretches of log t, and is an estimate by itself.
    jitter = torch.rand(rounds, STRATA, generator=generator, dtype=torch.float64)
    places = (torch.arange(STRATA) + jitter) / STRATA
    if steps is None:
        times = horizon * (t0 / horizon) ** places
        weights = times * math.log(horizon / t0)
    else:
        chosen = (places * steps).long().clamp(max=steps - 1)
        times, weights = grid[chosen], -grid.diff()[chosen] * steps
    parts = times.flatten().split(256)
    errors = [squared_errors(score, gp, noisy_draws(gp, t, generator), t)[0] for t in parts]
    estimates = (weights * torch.cat(errors).view_as(times)).mean(dim=1) / 2
    return Estimate(estimates.mean().item(), estimates.std().item() / math.sqrt(rounds))
