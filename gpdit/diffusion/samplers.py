"""Turn any score into samples by running the diffusion backwards (Chapter 2)."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import chain, pairwise

import numpy as np
import torch
from torch import Tensor

from gpdit.devices import has_float64
from gpdit.diffusion.schedule import HORIZON, T0, signal_and_noise, time_grid
from gpdit.diffusion.score import Score, evaluate
from gpdit.inputs import count, one_of, without_waiting
from gpdit.randomness import make_generator

States = Iterator[tuple[float, Tensor]]
METHODS = ("sde", "ode", "adams")


def sample(
    score: Score,
    shape: Sequence[int],
    steps: int = 100,
    method: str = "sde",
    t0: float = T0,
    horizon: float = HORIZON,
    seed: int | None = None,
    device: torch.device | str | None = None,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """Draw sequences from white noise at `horizon` down to diffusion time `t0` (Chapter 2).

    Args:
        score: Any callable ``score(x, t)``. It is called once a step.
        shape: ``(n, N, d)``: sequences, frames, channels.
        steps: The number of steps.
        method: ``"sde"`` for the reverse SDE, or ``"ode"`` for the probability-flow ODE with a
            second-order solver, both on a geometric grid of times. ``"adams"`` solves that ODE to
            third order, on a grid that is even in log(α/σ), and needs about half the steps.
        t0: Where sampling stops. The result follows the noised law at `t0`, not the clean one.
        horizon: Where sampling starts. The default suits data whose scale is about 1.
        seed: One seed gives the same noise whatever the score. None draws fresh noise.
        device: By default that of the score's weights, or else the CPU.
        dtype: By default that of the score's weights, or else float64.
    """
    states = sample_path(score, shape, steps, method, t0, horizon, seed, device, dtype)
    return deque(states, maxlen=1)[0][1]


def sample_path(
    score: Score,
    shape: Sequence[int],
    steps: int = 100,
    method: str = "sde",
    t0: float = T0,
    horizon: float = HORIZON,
    seed: int | None = None,
    device: torch.device | str | None = None,
    dtype: torch.dtype | None = None,
) -> States:
    """The ``steps + 1`` pairs ``(t, y)`` that `sample` passes through, one at a time."""
    one_of("method", method, METHODS)
    if not isinstance(shape, Sequence) or len(shape) != 3:
        raise ValueError(f"shape={shape!r} needs three entries. Pass (n, N, d).")
    size = [count(f"shape[{axis}]", entry) for axis, entry in enumerate(shape)]
    grid = time_grid(steps, t0, horizon)
    like = torch.empty(0, dtype=torch.float64)
    if hasattr(score, "parameters") and hasattr(score, "buffers"):
        like = next(chain(score.parameters(), score.buffers()), like)
    # A score's own arithmetic is float64, so the sequences must be where there is one.
    device = device or (like.device if has_float64(like.device) else "cpu")
    generator = make_generator(seed, "reverse process", device)
    y = torch.randn(size, generator=generator, device=device, dtype=dtype or like.dtype)
    if method == "sde":
        return _reverse_sde(score, y, grid, generator)
    return FLOWS[method](score, y, grid)


def _score_at(score: Score, y: Tensor, times: list[float], step: int) -> Tensor:
    """On a GPU only the last step waits to look for NaN, which no earlier step can remove."""
    last = step == len(times) - 2
    with nullcontext() if last else without_waiting():
        return evaluate(score, y, times[step])


@torch.no_grad()
def _reverse_sde(score: Score, y: Tensor, grid: Tensor, generator: torch.Generator) -> States:
    """Solve dy = (y/2 + s)dτ + dW exactly over each step, with the score s frozen."""
    times = grid.tolist()
    yield times[0], y
    for k, (t, t_next) in enumerate(pairwise(times)):
        h, s = t - t_next, _score_at(score, y, times, k)
        z = torch.randn(y.shape, generator=generator, device=y.device, dtype=y.dtype)
        y = y + math.expm1(h / 2) * (y + 2 * s) + math.sqrt(math.expm1(h)) * z
        yield t_next, y


@torch.no_grad()
def flow(score: Score, y: Tensor, grid: Tensor) -> States:
    """Two-step Adams–Bashforth on dy/dφ = −tan(φ)(y + s), where α = cos φ and σ = sin φ."""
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
    """The same ODE between the ends of `grid`, by an Adams predictor and corrector.

    The slope at a predicted point also corrects the step that led there, at no further call.
    """
    horizon, t0 = grid[0].item(), grid[-1].item()
    # log(σ²/α²) = log(eᵗ − 1), written so that a late horizon does not overflow.
    first, last = (t + math.log(-math.expm1(-t)) for t in (horizon, t0))
    levels = np.linspace(first, last, len(grid))
    times = [horizon, *np.logaddexp(0, levels[1:-1]).tolist(), t0]
    tangents = np.exp(levels / 2)
    angles = np.arctan(tangents)
    slopes: list[Tensor] = []

    def change(step: int, newest: int, known: list[Tensor]) -> Tensor:
        """The integral over a step of the polynomial through the `known` slopes."""
        width, powers = angles[step + 1] - angles[step], np.arange(len(known))
        nodes = (angles[newest + 1 - len(known) : newest + 1] - angles[step]) / width
        weights = width * np.linalg.solve(nodes ** powers[:, None], 1 / (powers + 1))
        return torch.stack([w * v for w, v in zip(weights.tolist(), known, strict=True)]).sum(0)

    yield horizon, y
    corrected = y
    for k, t_next in enumerate(times[1:]):
        s = _score_at(score, y, times, k)
        slopes = [*slopes[-2:], -float(tangents[k]) * (y + s)]
        if k:
            corrected = corrected + change(k - 1, k, slopes)
        y = corrected + change(k, k, slopes[-2:])
        yield t_next, y


FLOWS = {"ode": flow, "adams": corrected_flow}
