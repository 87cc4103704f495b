"""The score as the output of a fixed number of descent steps (Chapter 3)."""

from collections import deque
from collections.abc import Iterator

import torch
from torch import Tensor

from gpdit.diffusion.schedule import T0, batch_times, is_before, signal_and_noise
from gpdit.diffusion.score import cast_like
from gpdit.inputs import Array, as_sequences, count, one_of, positive
from gpdit.process import GaussianProcess
from gpdit.process.gaussian_process import require_process
from gpdit.unrolling.descent import METHODS, coefficients, descend, descent_bound, steps_needed
from gpdit.unrolling.truncation import Window, choose_truncation

MAX_STEPS = 10**7


def one_size(steps: int | None, tol: float | None) -> float | None:
    """The checked `tol`, given that exactly one of `steps` and `tol` is set."""
    if (steps is None) == (tol is None):
        raise ValueError(f"Got steps={steps} and tol={tol}. Give exactly one of them.")
    return None if tol is None else positive("tol", tol, below=1)


class UnrolledScore:
    """K steps of descent on ½sᵀĀs + sᵀ(x − αμ) from s = 0, as a score (Chapter 3).

    It computes in float64 and returns the dtype of `x`.

    Args:
        gp: The process whose score is wanted.
        steps: K, at most ten million. Give this or `tol`.
        tol: A bound on the relative error against the exact score, for every x and every
            t ≥ `t0`. A score sized in this way refuses smaller t.
        window: J, to keep only the lags below it. None keeps every lag. ``"auto"`` is the
            smallest window that certifies `tol`, or every lag with `steps`.
        method: ``"gd"`` or ``"momentum"``.
        t0: The smallest diffusion time that the score is sized and checked for.

    Attributes:
        steps: The number of steps, given or chosen.
        window: The window, given or chosen.
        truncation: The `Truncation` that holds Γ̄ and the extreme eigenvalues.
    """

    def __init__(
        self,
        gp: GaussianProcess,
        steps: int | None = None,
        tol: float | None = None,
        window: Window = "auto",
        method: str = "gd",
        t0: float = T0,
    ) -> None:
        self.tol = one_size(steps, tol)
        require_process(gp)
        self.gp, self.extent = gp, gp.extent
        self.method = one_of("method", method, METHODS)
        self.t0 = positive("t0", t0)
        self.truncation = choose_truncation(gp, window, self.tol, self.t0)
        self.window = self.truncation.window
        self.steps = self._certified_steps() if steps is None else count("steps", steps, least=0)
        if self.steps > MAX_STEPS:
            raise ValueError(
                f"{self.steps:,} steps are past the limit of {MAX_STEPS:,}. "
                "Ask for fewer, or use method='momentum', a larger tol or a larger t0."
            )

    def __repr__(self) -> str:
        return f"UnrolledScore(steps={self.steps}, window={self.window}, method={self.method!r})"

    def __call__(self, x: Array, t: Array) -> Tensor:
        x = as_sequences("x", x, self.gp.shape)
        return cast_like(deque(self._descend(x, t), maxlen=1)[0], x)

    def iterates(self, x: Array, t: Array) -> Tensor:
        """Every iterate from s_0 = 0 to s_K, with shape ``(K + 1, batch, N, d)``."""
        x = as_sequences("x", x, self.gp.shape)
        return cast_like(torch.stack(list(self._descend(x, t))), x)

    def error_bound(self, t: float | None = None) -> float:
        """τ + (1 + τ)E_K: the bound on the relative error at `t` and later. By default, at t0."""
        t = self.t0 if t is None else t
        tau, kappa = self.truncation.error_bound(t), self.truncation.condition_number(t)
        return tau + (1 + tau) * descent_bound(kappa, self.steps, self.method)

    def _checked_times(self, t: Array, x: Tensor) -> Tensor:
        """`t` as a ``(1 or batch, 1, 1)`` tensor, if this score can serve it."""
        times = batch_times(t, x)
        earliest = times.min().item()
        if self.tol is not None and is_before(earliest, self.t0):
            raise ValueError(
                f"t={earliest:g} is below t0={self.t0:g}, where tol={self.tol:g} is not "
                "certified. Build the score with a smaller t0."
            )
        self.truncation.require_convergence(earliest)
        return times

    def _descend(self, x: Tensor, t: Array) -> Iterator[Tensor]:
        times = self._checked_times(t, x)
        signal, noise = signal_and_noise(times)
        residual = x.double() - signal * self.gp.mean.to(x.device)
        temporal = self.truncation.temporal_cov.to(x.device)
        spatial = self.gp.spatial_cov.to(x.device)

        def gradient(s: Tensor) -> Tensor:
            return signal**2 * (temporal @ s @ spatial) + noise**2 * s + residual

        eta, beta = coefficients(*self.truncation.extremes(times), self.method)
        return descend(gradient, torch.zeros_like(residual), eta, beta, self.steps)

    def _certified_steps(self) -> int:
        assert self.tol is not None
        tau, kappa = self.truncation.error_bound(self.t0), self.truncation.condition_number(self.t0)
        # Solving a system of condition number κ loses about log₁₀ κ digits, by any method.
        rounding = 32 * kappa * torch.finfo(torch.float64).eps
        if self.tol < rounding:
            raise ValueError(
                f"tol={self.tol:g} is finer than float64 delivers at condition number "
                f"{kappa:.3g}. Pass a tol above {rounding:.1e}, or a larger t0."
            )
        return steps_needed(kappa, (self.tol - tau) / (1 + tau), self.method)
