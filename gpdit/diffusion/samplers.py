"""Turn any score into samples by running the diffusion backwards (Chapter 2)."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np
import torch
from torch import Tensor

from gpdit.devices import has_float64
from gpdit.diffusion.horizon import (
    WARNING_ERROR,
    Extent,
    choose_horizon,
    extent_of,
    warn_of_short_horizon,
)
from gpdit.diffusion.schedule import T0, signal_and_noise, time_grid
from gpdit.diffusion.score import Score, evaluate, owner_of
from gpdit.frames import FIELD_AXES
from gpdit.inputs import count, draw_count, one_of, warn, without_waiting
from gpdit.randomness import make_generator

States = Iterator[tuple[float, Tensor]]
Noise = Callable[[], Tensor]
METHODS = ("sde", "ode", "adams", "dpm")
# An unknown law is taken to be centred, and a little wider than white noise.
DEFAULT_EXTENT = Extent(top_variance=4.0, offset=0.0)
WARNING_STD_ERROR, ALWAYS_ENOUGH_STEPS = 0.1, 2000


def sample(
    score: Score,
    shape: Sequence[int],
    steps: int = 100,
    method: str | None = None,
    t0: float = T0,
    horizon: float | None = None,
    seed: int | None = None,
    device: torch.device | str | None = None,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """Draw sequences from white noise at `horizon` down to diffusion time `t0` (Chapter 2).

    Args:
        score: Any callable ``score(x, t)``. It is called once a step, and twice more if the
            horizon looks too short.
        shape: ``(n, N, d)``: sequences, frames, channels. Or that of n clips.
        steps: The number of steps.
        method: ``"sde"`` for the reverse SDE, or ``"ode"`` for the probability-flow ODE with a
            second-order solver, both on a geometric grid of times. ``"adams"`` solves that ODE to
            third order, on a grid that is even in log(α/σ), and needs about half the steps.
            ``"dpm"`` solves the SDE to second order on that grid. None takes ``"sde"``, or the
            score's own attribute ``sampler``. That is ``"dpm"`` for a `Mixture` and for a network
            with a gate, since ``"sde"`` gives rough laws more than their share (Chapter 17).
        t0: Where sampling stops. The result follows the noised law at `t0`, not the clean one.
        horizon: Where sampling starts. None takes 8, or more if the score's law is known to need
            it. A horizon or a number of steps that spoils the samples gives a warning.
        seed: On one kind of device and in one dtype, a seed gives the same noise whatever the
            score. None draws fresh noise.
        device: By default that of the score's weights, or else the CPU.
        dtype: By default that of the score's weights, or else float64.
    """
    states = sample_path(score, shape, steps, method, t0, horizon, seed, device, dtype)
    return deque(states, maxlen=1)[0][1]


def sample_path(
    score: Score,
    shape: Sequence[int],
    steps: int = 100,
    method: str | None = None,
    t0: float = T0,
    horizon: float | None = None,
    seed: int | None = None,
    device: torch.device | str | None = None,
    dtype: torch.dtype | None = None,
) -> States:
    """Yield the ``steps + 1`` states ``(t, y)`` of the reverse process, from noise to samples.

    It takes the same arguments as `gpdit.sample`, which returns only the last y.
    """
    method = one_of("method", sampler_of(score) if method is None else method, METHODS)
    if not isinstance(shape, Sequence) or not 3 <= len(shape) <= 5:
        raise ValueError(
            f"shape={shape!r} needs three entries. Pass (n, N, d), or for clips {FIELD_AXES}."
        )
    size = [count(f"shape[{axis}]", entry) for axis, entry in enumerate(shape)]
    draw_count("shape[0]", size[0], size[1:])
    grid = time_grid(steps, t0, choose_horizon(score, method) if horizon is None else horizon)
    warn_of_few_steps(score, grid, method)
    like = torch.empty(0, dtype=torch.float64)
    if hasattr(score, "parameters") and hasattr(score, "buffers"):
        like = next(chain(score.parameters(), score.buffers()), like)
    # A score's own arithmetic is float64, so the sequences must be where there is one.
    device = device or (like.device if has_float64(like.device) else "cpu")
    generator = make_generator(seed, "reverse process", device)
    y = torch.randn(size, generator=generator, device=device, dtype=dtype or like.dtype)
    return _sample_and_check_horizon(score, y, grid, method, generator)


def sampler_of(score: Score) -> str:
    """The method that suits `score`, or the law whose method it is."""
    own = getattr(owner_of(score), "sampler", None)
    return own if isinstance(own, str) and own in METHODS else "sde"


def _sample_and_check_horizon(
    score: Score, y: Tensor, grid: Tensor, method: str, generator: torch.Generator
) -> States:
    """Run the sampler, and check its first score only at the end, to spare a GPU the sync."""
    first: list[Tensor] = []

    def recording(x: Tensor, t: float | Tensor) -> Tensor:
        if first:
            return score(x, t)
        first.append(evaluate(score, x, t))
        return first[0]

    def noise() -> Tensor:
        return torch.randn(y.shape, generator=generator, device=y.device, dtype=y.dtype)

    if method in SDES:
        yield from SDES[method](recording, y, grid, noise)
    else:
        yield from FLOWS[method](recording, y, grid)
    warn_of_short_horizon(score, y, first[0], grid[0].item(), method)


def warn_of_few_steps(score: Score, grid: Tensor, method: str) -> None:
    """Warn if `grid` is too coarse for `method`, by its exact error on two Gaussian modes."""
    (top_variance, offset), steps = extent_of(score) or DEFAULT_EXTENT, len(grid) - 1
    if steps > ALWAYS_ENOUGH_STEPS:
        return
    ends = grid[-1].item(), grid[0].item()
    std, mean = _step_errors(max(top_variance, 1.0), steps, *ends, method)
    faults = [f"their spread is off by up to {std:.0%}"] * (std > WARNING_STD_ERROR)
    faults += [f"their mean is off by up to {mean:.2%}"] * (mean * offset > WARNING_ERROR)
    if faults:
        warn(
            f"steps={steps} is too few for method={method!r}, even with an exact score. In some "
            f"directions of the samples, {' and '.join(faults)}. Pass more steps."
        )


@lru_cache
def _step_errors(
    top_variance: float, steps: int, t0: float, horizon: float, method: str
) -> tuple[float, float]:
    """The worst relative errors of the std and the mean, at variances of 1 and `top_variance`."""
    grid, c = time_grid(steps, t0, horizon), torch.tensor([1, top_variance], dtype=torch.float64)
    # The sampler is linear. One row follows a mean of 1, one the start, and one each step's noise.
    rows = torch.eye(steps + 2, dtype=torch.float64)[..., None]
    noises = iter(rows[2:])

    def truth(t: float) -> Tensor:
        return torch.stack([(1 + math.exp(-t) * (c - 1)).sqrt(), c.new_full([2], math.exp(-t / 2))])

    def score(x: Tensor, t: float | Tensor) -> Tensor:
        return (math.exp(-t / 2) * rows[0] - x) / (1 + math.exp(-t) * (c - 1))

    y = rows[1] * truth(horizon)[0] + rows[0] * truth(horizon)[1]
    if method in SDES:
        y = deque(SDES[method](score, y, grid, lambda: next(noises)), maxlen=1)[0][1]
    else:
        y = deque(FLOWS[method](score, y, grid), maxlen=1)[0][1]
    found = torch.stack([y[1:].norm(dim=0), y[0].abs()])
    std, mean = (found / truth(t0) - 1).abs().amax(dim=1).tolist()
    return std, mean


def _score_at(score: Score, y: Tensor, times: list[float], step: int) -> Tensor:
    """The score at `step`. A GPU checks for NaN only at the last, since NaN propagates to it."""
    last = step == len(times) - 2
    with nullcontext() if last else without_waiting():
        return evaluate(score, y, times[step])


@torch.no_grad()
def _reverse_sde(score: Score, y: Tensor, grid: Tensor, noise: Noise) -> States:
    """Solve dy = (y/2 + s)dτ + dW exactly over each step, with the score s frozen."""
    times = grid.tolist()
    yield times[0], y
    for k, (t, t_next) in enumerate(pairwise(times)):
        h, s = t - t_next, _score_at(score, y, times, k)
        y = y + math.expm1(h / 2) * (y + 2 * s) + math.sqrt(math.expm1(h)) * noise()
        yield t_next, y


@torch.no_grad()
def _second_order_sde(score: Score, y: Tensor, grid: Tensor, noise: Noise) -> States:
    """The SDE form of DPM-Solver++ (Lu et al., 2022), between the ends of `grid`.

    It freezes the guess of the clean sequence, extrapolated to the middle of each step. A frozen
    score heats the thin modes, and a frozen guess does not.
    """
    levels, times = _even_levels(grid)
    # The share of the noise's variance that outlives a step.
    kept, previous = math.exp(levels[1] - levels[0]), None
    yield times[0], y
    for k, (t, t_next) in enumerate(pairwise(times)):
        shrink = math.exp((t_next - t) / 2)
        # The guess times α, which cannot overflow at a late horizon.
        guess = y - math.expm1(-t) * _score_at(score, y, times, k)
        middle = guess if previous is None else guess + (guess - previous) / 2
        spread = math.sqrt(-math.expm1(-t_next) * (1 - kept))
        y, previous = (kept * y + (1 - kept) * middle) / shrink + spread * noise(), guess / shrink
        yield t_next, y


def _even_levels(grid: Tensor) -> tuple[np.ndarray, list[float]]:
    """As many even steps of log(σ²/α²) between the ends of `grid`, and their times."""
    horizon, t0 = grid[0].item(), grid[-1].item()
    # That is log(eᵗ − 1), written so that a late horizon does not overflow.
    first, last = (t + math.log(-math.expm1(-t)) for t in (horizon, t0))
    levels = np.linspace(first, last, len(grid))
    return levels, [horizon, *np.logaddexp(0, levels[1:-1]).tolist(), t0]


@torch.no_grad()
def flow(score: Score, y: Tensor, grid: Tensor) -> States:
    """The probability-flow ODE on `grid`, by the two-step Adams–Bashforth method.

    It is solved as dy/dφ = −tan(φ)(y + s), where α = cos φ and σ = sin φ.
    """
    signal, noise = signal_and_noise(grid)
    widths, tangents = torch.atan2(noise, signal).diff().tolist(), (noise / signal).tolist()
    times = grid.tolist()
    yield times[0], y
    previous = None
    for k, t_next in enumerate(times[1:]):
        slope = velocity = -tangents[k] * (y + _score_at(score, y, times, k))
        if previous is not None:
            slope = velocity + widths[k] / (2 * widths[k - 1]) * (velocity - previous)
        y, previous = y + widths[k] * slope, velocity
        yield t_next, y


@torch.no_grad()
def corrected_flow(score: Score, y: Tensor, grid: Tensor) -> States:
    """The probability-flow ODE between the ends of `grid`, by an Adams predictor and corrector.

    The slope at a predicted point also corrects the step that led there, at no further call.
    """
    levels, times = _even_levels(grid)
    tangents = np.exp(levels / 2)
    angles = np.arctan(tangents)
    slopes: list[Tensor] = []

    def change(step: int, newest: int, known: list[Tensor]) -> Tensor:
        """The integral over a step of the polynomial through the `known` slopes."""
        width, powers = angles[step + 1] - angles[step], np.arange(len(known))
        nodes = (angles[newest + 1 - len(known) : newest + 1] - angles[step]) / width
        weights = width * np.linalg.solve(nodes ** powers[:, None], 1 / (powers + 1))
        return torch.stack([w * v for w, v in zip(weights.tolist(), known, strict=True)]).sum(0)

    yield times[0], y
    corrected = y
    for k, t_next in enumerate(times[1:]):
        s = _score_at(score, y, times, k)
        slopes = [*slopes[-2:], -float(tangents[k]) * (y + s)]
        if k:
            corrected = corrected + change(k - 1, k, slopes)
        y = corrected + change(k, k, slopes[-2:])
        yield t_next, y


SDES = {"sde": _reverse_sde, "dpm": _second_order_sde}
FLOWS = {"ode": flow, "adams": corrected_flow}
