"""Gaussian sequences with no structure in their covariance (Chapter 12)."""

import math

import torch
from torch import Tensor

from gpdit.diffusion.horizon import Extent
from gpdit.diffusion.schedule import batch_times, signal_and_noise
from gpdit.diffusion.score import cast_like
from gpdit.diffusion.units import Normalisation
from gpdit.inputs import (
    Array,
    as_constant,
    as_sequences,
    as_tensor,
    check_dense_size,
    count,
    draw_count,
)
from gpdit.process.covariance import covariance_factor
from gpdit.randomness import make_generator


class DenseGaussian:
    """Gaussian sequences with any Nd × Nd covariance, stacked frame by frame.

    Args:
        covariance: The covariance matrix of a whole sequence, for Nd up to 8,192.
        length: The number of frames, N.
        mean: Of shape ``(N, d)``. None means zero.
    """

    def __init__(self, covariance: Array, length: int, mean: Array | None = None) -> None:
        given = as_tensor("covariance", covariance)
        check_dense_size("N*d", max(given.shape, default=0))
        factor = covariance_factor("covariance", given)
        self.covariance, self._variances, self._modes = factor.matrix, factor.values, factor.vectors
        self.shape = (count("length", length), len(given) // length)
        self.mean = torch.zeros(self.shape) if mean is None else as_constant("mean", mean)
        if len(given) % length or self.mean.shape != self.shape:
            raise ValueError(
                f"covariance has {len(given)} rows, and mean the shape {tuple(self.mean.shape)}. "
                f"With length={length} and d channels, pass {length}*d rows and ({length}, d)."
            )
        self.mean = self.mean.double()
        variances = self.covariance.diagonal().view(self.shape)
        self.extent = Extent.of(self._variances, self.mean, variances)

    def sample(self, n: int, seed: int | None = None) -> Tensor:
        """Draw `n` clean sequences."""
        generator, size = make_generator(seed, "process"), len(self.covariance)
        n = draw_count("n", n, self.shape)
        z = torch.randn(n, size, generator=generator, dtype=torch.float64)
        centred = z @ (self._modes * self._variances.sqrt()) @ self._modes.T
        return centred.view(-1, *self.shape) + self.mean

    def score(self, x: Array, t: Array) -> Tensor:
        """The exact score."""
        x = as_sequences("x", x, self.shape)
        amounts, variances = self._system(x, t)
        return cast_like(-(amounts / variances @ self._modes.T).view(x.shape), x)

    def log_density(self, x: Array, t: Array = 0.0) -> Tensor:
        """The log-density of each sequence at diffusion time `t`: float64, shape ``(batch,)``."""
        x = as_sequences("x", x, self.shape)
        amounts, variances = self._system(x, t)
        terms = amounts**2 / variances + (2 * math.pi * variances).log()
        return -terms.sum(dim=1).to(x.device) / 2

    def _system(self, x: Tensor, t: Array) -> tuple[Tensor, Tensor]:
        """x − αμ in the modes, and their variances at time `t`."""
        signal, noise = signal_and_noise(batch_times(t, x).cpu()[:, 0])
        amounts = (x.cpu().double().flatten(1) - signal * self.mean.flatten()) @ self._modes
        return amounts, signal**2 * self._variances + noise**2

    def standardised(self, normalisation: Normalisation) -> "DenseGaussian":
        """The law of these sequences in the units of a trained model."""
        mean = normalisation.standardise(self.mean)
        scale = normalisation.scale.repeat(self.shape[0])
        return DenseGaussian(self.covariance / torch.outer(scale, scale), self.shape[0], mean)
