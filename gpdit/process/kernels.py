"""Kernels: the correlation γ(m) between frames m apart, and their sums and products (Chapter 1)."""

import math
import numbers
import operator
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gpdit.inputs import Array, as_constant, as_tensor, count, positive, real
from gpdit.process.bessel import matern_curve
from gpdit.process.positions import embedding_radius

MAX_MATERN_NU = 50
# A variance this near to 1 is left as it is, so that rounding does not alter seeded draws.
UNIT_VARIANCE = 1e-12

LagFunction = Callable[[Any], Any]


class Combinable(ABC):
    """Kernels add, multiply and scale, with one another and with any function of the lag."""

    # Whether there are values past the last lag of a process, which an embedding can use.
    has_every_lag = True
    # NumPy would otherwise try to broadcast a number over the kernel.
    __array_ufunc__ = None

    @abstractmethod
    def __call__(self, lag: Array) -> Tensor: ...

    def __add__(self, other: LagFunction | float) -> "Combination":
        return Combination("+", (self, as_kernel(other)))

    def __mul__(self, other: LagFunction | float) -> "Combination":
        return Combination("*", (self, as_kernel(other)))

    def __truediv__(self, divisor: float) -> "Combination":
        return self * (1 / positive("divisor", divisor))

    __radd__, __rmul__ = __add__, __mul__


@dataclass(frozen=True)
class Kernel(Combinable):
    """A kernel with positive parameters. Call it on a lag, or on an array of lags."""

    def __post_init__(self) -> None:
        for field in fields(self):
            check, value = count if field.type is int else positive, getattr(self, field.name)
            if isinstance(value, Tensor) and value.requires_grad:
                value = as_constant(field.name, value)
            object.__setattr__(self, field.name, check(field.name, value))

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
        distance = self._distance(lag)
        # Below ν = 1 the slope at 0 is infinite on both sides, and autograd would make NaN of it.
        power = (distance.where(distance > 0, 1) ** self.nu).where(distance > 0, 0)
        return torch.exp(-power / self.ell)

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
        return matern_curve(math.sqrt(2 * self.nu) * lag / self.ell, self.nu)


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


class Tabulated(Combinable):
    """A kernel given by its values γ(0), γ(1), …, such as one that was fitted to data."""

    has_every_lag = False

    def __init__(self, values: Array) -> None:
        self.values = as_constant("values", values).double().flatten().clone()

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


class Combination(Combinable):
    """The sum or the product of kernels. Both are kernels again (Chapter 1)."""

    def __init__(self, sign: str, parts: tuple[Combinable, ...]) -> None:
        self.sign, self.parts = sign, parts
        self.has_every_lag = all(part.has_every_lag for part in parts)

    def __repr__(self) -> str:
        return f"({f' {self.sign} '.join(map(repr, self.parts))})"

    def __call__(self, lag: Array) -> Tensor:
        combine = operator.add if self.sign == "+" else operator.mul
        return reduce(combine, (part(lag) for part in self.parts))


@dataclass(frozen=True)
class _Constant(Kernel):
    factor: float

    def __post_init__(self) -> None:
        if self.factor != 0:
            super().__post_init__()

    def __repr__(self) -> str:
        return f"{self.factor:g}"

    def _correlation(self, lag: Tensor) -> Tensor:
        return torch.full_like(lag, self.factor)


class _Function(Combinable):
    has_every_lag = False

    def __init__(self, function: LagFunction) -> None:
        self.function = function

    def __repr__(self) -> str:
        return repr(self.function)

    def __call__(self, lag: Array) -> Tensor:
        lags = as_tensor("lag", lag).double().abs()
        # One lag at a time, so that the function may use math, NumPy, torch or an `if`.
        with warnings.catch_warnings():
            # NumPy 2 objects to how torch wraps its results, though nobody chose a tensor.
            warnings.filterwarnings("ignore", "__array_wrap__", DeprecationWarning)
            values = [self._at(m) for m in lags.flatten()]
        return torch.stack(values).to(lags).view(lags.shape)

    def _at(self, lag: Tensor) -> Tensor:
        name = f"kernel({lag.item():g})"
        try:
            # NumPy's float suits math, NumPy and a dictionary, and keeps its precision in torch.
            value = self.function(lag if lag.requires_grad else np.float64(lag.item()))
        except (TypeError, AttributeError):
            value = self.function(lag)
        number = real(name, value)
        return value.double() if isinstance(value, Tensor) else lag.new_tensor(number)


def as_kernel(kernel: LagFunction | float) -> Combinable:
    """Any function of one lag, or a number of 0 or more, as a kernel that adds and multiplies."""
    if isinstance(kernel, Combinable):
        return kernel
    if isinstance(kernel, numbers.Real | Tensor):
        return _Constant(as_constant("factor", kernel).item())
    if not callable(kernel) or isinstance(kernel, type):
        raise _no_function(kernel)
    return _Function(kernel)


def covariances(kernel: LagFunction, length: int) -> Tensor:
    """The values of any kernel at the lags 0, …, N − 1. The first is its variance."""
    if not callable(kernel):
        raise _no_function(kernel)
    values = as_kernel(kernel)(torch.arange(count("length", length), dtype=torch.float64))
    values = as_constant("kernel", values)
    if values[0] <= 0:
        raise ValueError(
            f"kernel(0) is {values[0]:g}, but it is a variance. Pass a positive definite function."
        )
    return values


def correlations(kernel: LagFunction, length: int) -> Tensor:
    """γ(0), …, γ(N − 1), which are the `covariances` over the variance."""
    values = covariances(kernel, length)
    return values / values[0] if abs(values[0] - 1) > UNIT_VARIANCE else values


def _no_function(kernel: object) -> TypeError:
    return TypeError(
        f"kernel={kernel!r} is not a function of the lag. Pass one, or a kernel with its "
        "parameters, such as PoweredExponential(nu=1, ell=4)."
    )
