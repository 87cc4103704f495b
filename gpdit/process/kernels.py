"""Kernels: the correlation γ(m) between frames m apart, with γ(0) = 1 (Chapter 1)."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch
from scipy import special
from torch import Tensor

from gpdit.inputs import Array, as_tensor, count, positive, real
from gpdit.process.positions import embedding_radius

MAX_MATERN_NU = 50


@dataclass(frozen=True)
class Kernel(ABC):
    """A kernel with positive parameters. Call it on a lag, or on an array of lags."""

    def __post_init__(self) -> None:
        for field in fields(self):
            check = count if field.type is int else positive
            object.__setattr__(self, field.name, check(field.name, getattr(self, field.name)))

    def __call__(self, lag: Array) -> Tensor:
        return self._correlation(as_tensor("lag", lag).double().abs())

    @abstractmethod
    def _correlation(self, lag: Tensor) -> Tensor: ...


@dataclass(frozen=True)
class PoweredExponential(Kernel):
    """The book's main kernel: ``γ(m) = exp(−m**ν / ℓ)`` with 0 < ν ≤ 2.

    It falls to 1/e at the lag ``ℓ**(1/ν)``.
    """

    nu: float = 1.0
    ell: float = 4.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.nu > 2:
            raise ValueError(
                f"nu={self.nu} is above 2, where exp(-m**nu / ell) is in general no covariance. "
                "Pass nu in (0, 2]."
            )

    def _correlation(self, lag: Tensor) -> Tensor:
        return torch.exp(-(self._distance(lag) ** self.nu) / self.ell)

    def _distance(self, lag: Tensor) -> Tensor:
        return lag


@dataclass(frozen=True, kw_only=True)
class EmbeddedExponential(PoweredExponential):
    """The powered exponential of the distance between the embeddings of `length` frames."""

    length: int

    def _distance(self, lag: Tensor) -> Tensor:
        diameter = 2 * embedding_radius(self.length)
        return diameter * torch.sin(lag / diameter).abs()


@dataclass(frozen=True)
class Matern(Kernel):
    """``γ(m) = 2 (z/2)**ν K_ν(z) / Gamma(ν)`` with z = √(2ν) m/ℓ, for a smoothness ν up to 50."""

    nu: float = 1.5
    ell: float = 4.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.nu > MAX_MATERN_NU:
            raise ValueError(
                f"nu={self.nu:g} is above {MAX_MATERN_NU}, where the Bessel function overflows. "
                f"Use its limit, PoweredExponential(nu=2, ell={2 * self.ell**2:g})."
            )

    def _correlation(self, lag: Tensor) -> Tensor:
        z = math.sqrt(2 * self.nu) * lag / self.ell
        bessel = torch.as_tensor(special.kv(self.nu, z.detach().cpu().numpy())).to(z)
        log_constant = (1 - self.nu) * math.log(2) - math.lgamma(self.nu)
        value = torch.exp(log_constant + self.nu * z.log() + bessel.log())
        # The Bessel function is infinite only at and next to z = 0, where γ is 1.
        return torch.where(bessel.isinf(), 1.0, value)


@dataclass(frozen=True)
class RationalQuadratic(Kernel):
    """``γ(m) = (1 + m²/(2 alpha ℓ²))**(−alpha)``, whose tail decays as a power of the lag."""

    alpha: float = 1.0
    ell: float = 4.0

    def _correlation(self, lag: Tensor) -> Tensor:
        return torch.exp(-self.alpha * torch.log1p((lag / self.ell) ** 2 / (2 * self.alpha)))


@dataclass(frozen=True)
class DampedOscillation(Kernel):
    """γ(m) = exp(−m/ℓ) cos(2πm/period), which changes sign."""

    ell: float = 4.0
    period: float = 4.0

    def _correlation(self, lag: Tensor) -> Tensor:
        return torch.exp(-lag / self.ell) * torch.cos(2 * math.pi * lag / self.period)


class Tabulated:
    """A kernel given by its values γ(0), γ(1), …, such as one that was fitted to data."""

    def __init__(self, values: Array) -> None:
        self.values = as_tensor("values", values).detach().cpu().double().flatten().clone()

    def __repr__(self) -> str:
        return f"Tabulated({len(self.values)} lags)"

    def __call__(self, lag: Array) -> Tensor:
        lags = as_tensor("lag", lag).abs()
        if (lags != lags.round()).any() or (lags >= len(self.values)).any():
            raise ValueError(
                f"This kernel has values only at the whole lags below {len(self.values)}. "
                "Use sequences no longer than that."
            )
        return self.values[lags.long()]


LagFunction = Callable[[Any], Any]


def correlations(kernel: LagFunction, length: int) -> Tensor:
    """γ(0), …, γ(N−1) for a `Kernel` or for any function of the lag."""
    if not callable(kernel) or isinstance(kernel, type):
        raise TypeError(
            f"kernel={kernel!r} is not a function of the lag. Pass one, or a kernel with its "
            "parameters, such as PoweredExponential(nu=1, ell=4)."
        )
    lags = torch.arange(count("length", length), dtype=torch.float64)
    if isinstance(kernel, Kernel):
        return kernel(lags)
    # One lag at a time, so that the function may use math, NumPy, torch or an `if`.
    with warnings.catch_warnings():
        # NumPy 2 objects to how torch wraps its results, though the caller never chose a tensor.
        warnings.filterwarnings("ignore", "__array_wrap__", DeprecationWarning)
        values = np.array([real(f"kernel({lag:g})", kernel(lag)) for lag in lags])
    if not math.isclose(values[0], 1, rel_tol=1e-12):
        raise ValueError(
            f"kernel(0) is {values[0]}, but a correlation at lag 0 is 1. "
            "Divide the kernel by that value and multiply spatial_cov by it."
        )
    return torch.from_numpy(values)
