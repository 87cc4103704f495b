"""Gradient descent and heavy-ball momentum on a quadratic, and their rates (Chapter 3)."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from gpdit.inputs import count, one_of, positive, real

METHODS = ("gd", "momentum")


def coefficients(smallest: Tensor, largest: Tensor, method: str) -> tuple[Tensor, Tensor]:
    """The step size η and the momentum β for a matrix with these extreme eigenvalues."""
    if one_of("method", method, METHODS) == "gd":
        return 2 / (largest + smallest), torch.zeros_like(smallest)
    low, high = smallest.sqrt(), largest.sqrt()
    return 4 / (high + low) ** 2, ((high - low) / (high + low)) ** 2


def descend(
    gradient: Callable[[Tensor], Tensor], start: Tensor, eta: Tensor, beta: Tensor, steps: int
) -> Iterator[Tensor]:
    """The iterates s_0, …, s_K of p ← βp − η gradient(s), s ← s + p."""
    s, p = start, torch.zeros_like(start)
    yield s
    for _ in range(steps):
        p = beta * p - eta * gradient(s)
        s = s + p
        yield s


def contraction(kappa: float, method: str = "gd") -> float:
    """The rate ρ: (κ − 1)/(κ + 1) for ``"gd"``, and the same in √κ for ``"momentum"``."""
    kappa = real("kappa", kappa)
    if kappa < 1:
        raise ValueError(f"kappa={kappa:g} is no condition number. Pass a number of 1 or more.")
    ratio = kappa if one_of("method", method, METHODS) == "gd" else math.sqrt(kappa)
    return (ratio - 1) / (ratio + 1)


def descent_bound(kappa: float, steps: int, method: str = "gd") -> float:
    """The bound E_K on the relative error after K steps: ρᴷ, or ρᴷ(1 + K(1 + ρ))."""
    rho, steps = contraction(kappa, method), count("steps", steps, least=0)
    return rho**steps * (1 if method == "gd" else 1 + steps * (1 + rho))


def chebyshev_bound(kappa: float, steps: int) -> float:
    """The least worst-case relative error of any polynomial iteration: 2/(ρᴷ + ρ⁻ᴷ).

    Here ρ is the rate of momentum, and the worst case is over all spectra of condition number κ.
    """
    power = contraction(kappa, "momentum") ** count("steps", steps, least=0)
    return 2 * power / (1 + power**2)


def steps_needed(kappa: float, tol: float, method: str = "gd") -> int:
    """The fewest steps for which `descent_bound` is at most `tol`."""
    tol = positive("tol", tol, below=1)
    if contraction(kappa, method) == 1:
        raise ValueError(f"kappa={kappa:g} is too large for float64 to descend. Raise t.")
    # Both bounds start at 1 and cross any lower level just once, so bisection finds the place.
    return bisect_left(range(2**62), True, key=lambda k: descent_bound(kappa, k, method) <= tol)
