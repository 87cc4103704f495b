"""Keep only the lags below a window J, and bound what that costs (Chapter 3)."""

import math
from typing import Literal

import torch
from torch import Tensor

from gpdit.diffusion.schedule import as_times, signal_and_noise
from gpdit.inputs import Array, count, one_of, positive, real
from gpdit.process import GaussianProcess, PoweredExponential, lag_matrix

Window = int | Literal["auto"] | None


def tail_bound(gp: GaussianProcess, window: int) -> float:
    """δ_J, twice the sum of abs(γ(m)) over the dropped lags, which bounds ‖Γ − Γ̄‖₂."""
    return 2 * gp.correlations[count("window", window) :].abs().sum().item()


def exponential_tail_bound(kernel: PoweredExponential, window: int) -> float:
    """``2 exp(−J**ν / ℓ) (1 + ℓ / (ν J**(ν − 1)))``, which bounds δ_J at every length if ν ≥ 1."""
    if type(kernel) is not PoweredExponential or kernel.nu < 1:
        raise ValueError(
            f"kernel={kernel!r} is not a PoweredExponential with nu >= 1. "
            "Use tail_bound, which holds for any kernel."
        )
    nu, ell, window = kernel.nu, kernel.ell, count("window", window)
    return 2 * math.exp(-(window**nu) / ell) * (1 + ell / (nu * window ** (nu - 1)))


def perturbation_bound(gp: GaussianProcess, window: int, t: float) -> float:
    """α²‖Σ‖₂δ_J, which bounds ‖A − Ā‖₂."""
    signal, _ = signal_and_noise(as_times(real("t", t)))
    spatial_norm = torch.linalg.eigvalsh(gp.spatial_cov)[-1]
    return (signal**2 * spatial_norm).item() * tail_bound(gp, window)


def safe_window(gp: GaussianProcess, t: float) -> int:
    """The smallest J with α²‖Σ‖₂δ_J ≤ σ²/2. From there on, Ā is positive definite."""
    half_noise = -math.expm1(-positive("t", t)) / 2
    return next(j for j in range(1, gp.length + 1) if perturbation_bound(gp, j, t) <= half_noise)


class Truncation:
    """The matrix Ā = α²Γ̄⊗Σ + σ²I, where Γ̄ keeps the lags below `window` (Chapter 3).

    Args:
        gp: The process.
        window: The window J. None, or anything above the length, keeps every lag.

    Attributes:
        temporal_cov: Γ̄, which need not be positive semidefinite.
        lowest: The smallest eigenvalue of Γ̄⊗Σ.
        highest: The largest.
    """

    def __init__(self, gp: GaussianProcess, window: int | None = None) -> None:
        if not isinstance(gp, GaussianProcess):
            raise TypeError(f"gp is a {type(gp).__name__}. Pass a GaussianProcess.")
        self.gp = gp
        self.window = gp.length if window is None else min(count("window", window), gp.length)
        self.temporal_cov = gp.temporal_cov * (lag_matrix(gp.length) < self.window)
        if self.window == gp.length:
            products = gp.spectrum()
        else:
            spatial = torch.linalg.eigvalsh(gp.spatial_cov).clamp(min=0)
            products = torch.outer(torch.linalg.eigvalsh(self.temporal_cov), spatial)
        self.lowest, self.highest = products.min().item(), products.max().item()

    def extremes(self, t: Array) -> tuple[Tensor, Tensor]:
        """The smallest and the largest eigenvalue of Ā, each with the shape of `t`."""
        signal, noise = signal_and_noise(as_times(t).double())
        return signal**2 * self.lowest + noise**2, signal**2 * self.highest + noise**2

    def converges(self, t: float) -> bool:
        """Whether Ā is positive definite at `t`, and so at every later time."""
        smallest, largest = self.extremes(real("t", t))
        return bool(smallest > torch.finfo(torch.float64).eps * largest)

    def require_convergence(self, t: float) -> None:
        """Refuse a time at which descent would diverge, naming the next window that works."""
        if self.converges(t):
            return
        if not Truncation(self.gp).converges(t):
            raise ValueError(f"t={t:g} is too small: the covariance is singular there. Raise it.")
        wider = range(self.window + 1, self.gp.length + 1)
        works = next(j for j in wider if Truncation(self.gp, j).converges(t))
        raise ValueError(
            f"window={self.window} makes descent diverge at t={t:g}: the truncated matrix has the "
            f"eigenvalue {self.extremes(t)[0]:.3g}. The smallest larger window that works is "
            f"{works}."
        )

    def condition_number(self, t: float) -> float:
        """κ, the ratio of the extreme eigenvalues of Ā. It falls as `t` grows."""
        self.require_convergence(t)
        smallest, largest = self.extremes(t)
        return (largest / smallest).item()

    def error_bound(self, t: float) -> float:
        """τ, which bounds the relative error of the truncated score. It falls as `t` grows."""
        self.require_convergence(t)
        return perturbation_bound(self.gp, self.window, t) / self.extremes(t)[0].item()


def smallest_window(gp: GaussianProcess, tol: float, t: float) -> int:
    """The smallest window whose τ is below `tol` at diffusion time `t`."""
    tol = positive("tol", tol)
    floor = Truncation(gp).extremes(real("t", t))[0].item()
    for window in range(1, gp.length):
        # Weyl's inequality rules most windows out with no eigendecomposition.
        shift = perturbation_bound(gp, window, t)
        if shift < tol * (floor + shift):
            truncation = Truncation(gp, window)
            if truncation.converges(t) and truncation.error_bound(t) < tol:
                return window
    return gp.length


def choose_truncation(
    gp: GaussianProcess, window: Window, tol: float | None, t0: float
) -> Truncation:
    """The truncation that `window` asks for, if it converges at `t0` and leaves room in `tol`."""
    if isinstance(window, str):
        one_of("window", window, ("auto",))
        window = None if tol is None else smallest_window(gp, tol, t0)
    truncation = Truncation(gp, window)
    tau = truncation.error_bound(t0)
    if tol is not None and tau >= tol:
        raise ValueError(
            f"window={truncation.window} cannot certify tol={tol:g}: truncation alone may cost "
            f"{tau:.3g}. The smallest window that can is {smallest_window(gp, tol, t0)}."
        )
    return truncation
