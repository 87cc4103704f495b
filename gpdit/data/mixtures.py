"""The book's mixtures, by name (Chapter 17)."""

import math
from collections.abc import Sequence

import torch

from gpdit.inputs import one_of
from gpdit.process import (
    DampedOscillation,
    FieldProcess,
    GaussianProcess,
    Matern,
    Mixture,
    PoweredExponential,
)

SPEED = 1.5
SIX_KERNELS = (
    PoweredExponential(1, 2),
    PoweredExponential(1, 16),
    Matern(2.5, 4),
    *(DampedOscillation(16, period) for period in (4, 8, 16)),
)


def _winds(directions: int, length: int, grid: Sequence[int]) -> Mixture:
    angles = (2 * math.pi * k / directions for k in range(directions))
    winds = ((SPEED * math.sin(angle), SPEED * math.cos(angle)) for angle in angles)
    return Mixture(FieldProcess(length=length, grid=grid, wind=wind) for wind in winds)


def _sensors(length: int) -> Mixture:
    """Each has its own memory, level, and correlation between its two channels."""
    sensors = ((2, 0.6, (10, 0)), (12, -0.5, (11, 0.5)), (5, 0.0, (9, -0.5)))
    laws = (
        GaussianProcess(Matern(1.5, ell), length, [[4, r], [r, 0.5]], torch.tensor([mean] * length))
        for ell, r, mean in sensors
    )
    return Mixture(laws, (0.5, 0.3, 0.2))


def _skies(length: int, grid: Sequence[int]) -> Mixture:
    """Large still clouds, or small ones in a light diagonal wind."""
    still = FieldProcess(length=length, grid=grid, spatial_kernel=Matern(1.5, 2.5), mean=3.0)
    moving = FieldProcess(length=length, grid=grid, wind=(-0.5, 1.0), mean=3.0)
    return Mixture((still, moving), (0.7, 0.3))


def named_mixture(
    name: str, length: int | None = None, grid: Sequence[int] | None = None
) -> Mixture:
    """One of the mixtures of Chapter 17, at its usual `length` and `grid` unless they are given.

    The names are ``"two-rhythms"``, ``"six-kernels"``, ``"sensors"``, ``"two-winds"``,
    ``"eight-winds"`` and ``"skies"``.
    """
    rhythms = (DampedOscillation(4, period) for period in (6, 10))
    builders = {
        "two-rhythms": lambda: Mixture(GaussianProcess(k, length or 32) for k in rhythms),
        "six-kernels": lambda: Mixture(GaussianProcess(k, length or 48) for k in SIX_KERNELS),
        "sensors": lambda: _sensors(length or 24),
        "two-winds": lambda: _winds(2, length or 8, grid or (8, 8)),
        "eight-winds": lambda: _winds(8, length or 8, grid or (8, 8)),
        "skies": lambda: _skies(length or 6, grid or (6, 10)),
    }
    return builders[one_of("name", name, builders)]()
