"""The law that a sampler produces from a linear score, found without sampling (Chapter 7)."""

import math
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import torch
from torch import Tensor

from gpdit.diffusion import Score, time_grid
from gpdit.diffusion.horizon import choose_horizon
from gpdit.diffusion.samplers import FLOWS
from gpdit.diffusion.schedule import HORIZON, T0
from gpdit.diffusion.score import evaluate, owner_of
from gpdit.evaluation.gaussians import Gaussian
from gpdit.inputs import count, one_of
from gpdit.randomness import make_generator

MAX_ENTRIES = 2048


class NotLinearError(ValueError):
    """The score is not a matrix times x plus a constant."""


def dense_size(shape: Sequence[int]) -> int:
    """Nd, if a dense law of that size is within the limit."""
    if not isinstance(shape, Sequence) or not 2 <= len(shape) <= 4:
        raise ValueError(f"shape={shape!r} needs two entries. Pass (N, d), such as gp.shape.")
    size = count("N", shape[0]) * math.prod(count("d", side) for side in shape[1:])
    if size > MAX_ENTRIES:
        raise ValueError(
            f"N*d={size:,} is past the limit of {MAX_ENTRIES:,} for an exact law. "
            "Use girsanov_integral, or shorter sequences."
        )
    return size


@torch.no_grad()
def linear_parts(score: Score, shape: Sequence[int], t: float) -> tuple[Tensor, Tensor]:
    """B and b such that ``score(x, t)`` is Bx + b on stacked sequences of this ``(N, d)``."""
    size = math.prod(shape)
    test = torch.randn(2, size, generator=make_generator(0, "linearity"), dtype=torch.float64)
    probes = torch.cat([torch.zeros_like(test[:1]), torch.eye(size).double(), test])
    values = evaluate(score, probes.view(-1, *shape), t).flatten(1)
    offset, matrix = values[0], (values[1:-2] - values[0]).T
    # The slack is for scores that work in float32.
    if (test @ matrix.T + offset - values[-2:]).norm() > 1e-3 * values[-2:].norm():
        raise NotLinearError(
            f"score is not linear in x at t={t:g}, so its samples are not Gaussian. "
            "Use girsanov_integral, which bounds the error of any score."
        )
    return matrix, offset


def sampler_law(
    score: Score,
    shape: Sequence[int],
    steps: int | None = 100,
    method: str = "sde",
    t0: float = T0,
    horizon: float | None = None,
    start: Gaussian | None = None,
) -> Gaussian:
    """The exact law of what `gpdit.sample` returns, for a score that is linear in x (Chapter 7).

    Args:
        score: A score of the form B(t)x + b(t). Any other is refused.
        shape: ``(N, d)``, with at most 2,048 entries.
        steps: The sampler's steps. None means continuous time, which is integrated numerically
            to about five digits.
        method: The sampler: ``"sde"`` for the reverse SDE, or ``"ode"`` for the probability flow.
        t0: Where sampling stops.
        horizon: Where it starts. None takes that of `gpdit.sample`, or 8 if there is a `start`.
        start: The law at `horizon`. None means white noise.
    """
    one_of("method", method, ("sde", *FLOWS))
    size, own = dense_size(shape), getattr(owner_of(score), "shape", shape)
    if len(own) == 2 < len(shape):
        raise ValueError(f"shape={shape!r} is not the score's. Pass (N, d), which is {own}.")
    if horizon is None:
        horizon = HORIZON if start else choose_horizon(score, method)
    identity = torch.eye(size, dtype=torch.float64)
    start = start or Gaussian(torch.zeros(size), identity)
    if len(start.mean) != size:
        raise ValueError(f"start has {len(start.mean)} entries. Pass a law with N*d={size}.")
    if steps is None:
        return _continuous(score, shape, start, method, t0, horizon)
    grid = time_grid(steps, t0, horizon)
    if method in FLOWS:
        return _through_flow(score, shape, start, grid, method)
    mean, cov = start.mean, start.cov
    for t, t_next in pairwise(grid.tolist()):
        matrix, offset = linear_parts(score, shape, t)
        growth = math.expm1((t - t_next) / 2)
        step = identity + growth * (identity + 2 * matrix)
        mean = step @ mean + 2 * growth * offset
        cov = step @ cov @ step.T + math.expm1(t - t_next) * identity
    return Gaussian(mean, cov)


def _through_flow(
    score: Score, shape: Sequence[int], start: Gaussian, grid: Tensor, method: str
) -> Gaussian:
    """The solver is a linear map, so the images of the mean and of a square root decide it."""

    def checked(x: Tensor, t: float | Tensor) -> Tensor:
        matrix, offset = linear_parts(score, shape, float(t))
        return x @ matrix.T + offset

    points = torch.cat([start.mean[None], start.mean + start.power(0.5)])
    images = deque(FLOWS[method](checked, points, grid), maxlen=1)[0][1]
    root = images[1:] - images[0]
    return Gaussian(images[0], root.T @ root)


def _continuous(
    score: Score, shape: Sequence[int], start: Gaussian, method: str, t0: float, horizon: float
) -> Gaussian:
    """The classical Runge–Kutta method on the equations for the mean and the covariance."""
    identity = torch.eye(len(start.mean), dtype=torch.float64)
    pull, noise = (1, 1) if method == "sde" else (0.5, 0)
    parts = lru_cache(maxsize=2)(lambda t: linear_parts(score, shape, t))

    def rate(state: Tensor, t: float) -> Tensor:
        """`state` is the covariance, with the mean as one more column."""
        matrix, offset = parts(t)
        moved = (identity / 2 + pull * matrix) @ state
        spreading = moved[:, :-1] + moved[:, :-1].T + noise * identity
        return torch.column_stack([spreading, moved[:, -1] + pull * offset])

    span = time_grid(1, t0, horizon).log().diff().abs().item()
    grid = time_grid(math.ceil(span * max(12, 1.5 * horizon)), t0, horizon)
    state = torch.column_stack([start.cov, start.mean])
    for t, t_next in pairwise(grid.tolist()):
        h, middle = t - t_next, (t + t_next) / 2
        if h * pull * torch.linalg.matrix_norm(parts(t)[0], 2) > 1.3:
            raise ValueError(
                f"score is too stiff at t={t:g} for the continuous limit. Pass a number of steps."
            )
        first = rate(state, t)
        second = rate(state + h / 2 * first, middle)
        third = rate(state + h / 2 * second, middle)
        state = state + h / 6 * (first + 2 * second + 2 * third + rate(state + h * third, t_next))
    return Gaussian(state[:, -1], state[:, :-1])
