"""Data that breaks one assumption at a time, and still has an exact score (Chapter 12)."""

import copy
import math
from collections.abc import Callable

import torch
from torch import Tensor

from gpdit.diffusion.schedule import batch_times, signal_and_noise
from gpdit.diffusion.score import cast_like
from gpdit.diffusion.units import Normalisation
from gpdit.inputs import Array, as_sequences, count, one_of, positive
from gpdit.process import DenseGaussian, lag_matrix, standard_process

GRID_POINTS, GRID_EDGE = 301, 5.5
CHAINS_A_PASS = 256


class MappedChains:
    """Independent latent chains with the kernel exp(−m/ℓ), each seen through a function.

    A chain is Markov, so its score can be summed over a grid of latent values. The grid of 301
    values resolves the noise of t ≥ 0.01 for a function whose slope is below about 3.

    Args:
        view: Maps latent values ``(..., 1)`` to the channels ``(..., k)`` that show them. Each
            channel is then standardised.
        chains: The number of latent chains, so that d = k·chains.
        length: The number of frames, N.
        ell: ℓ.

    Attributes:
        prior: The probability of each value of the grid.
        transition: The probabilities of the next value, a row for each present one.
        shown: The k channels that each value shows.
    """

    def __init__(
        self, view: Callable[[Tensor], Tensor], chains: int, length: int = 32, ell: float = 4.0
    ) -> None:
        self._latent = standard_process(length, 1, ell=positive("ell", ell))
        self.chains, self._view = count("chains", chains), view
        grid = torch.linspace(-GRID_EDGE, GRID_EDGE, GRID_POINTS, dtype=torch.float64)[:, None]
        gamma = math.exp(-1 / ell)
        self.prior = (-(grid[:, 0] ** 2) / 2).softmax(dim=0)
        self.transition = (-((grid.T - gamma * grid) ** 2) / (2 - 2 * gamma**2)).softmax(dim=1)
        raw = view(grid)
        self._shift = self.prior @ raw
        self._scale = (self.prior @ (raw - self._shift) ** 2).sqrt()
        self.shown = (raw - self._shift) / self._scale
        self.shape = (length, chains * raw.shape[1])
        self._units = Normalisation.identity(self.shape[1])

    def sample(self, n: int, seed: int | None = None) -> Tensor:
        """Draw `n` clean sequences."""
        latent = self._latent.sample(count("n", n) * self.chains, seed)
        return self._units.standardise(self._join((self._view(latent) - self._shift) / self._scale))

    def score(self, x: Array, t: Array) -> Tensor:
        """The score, by the forward–backward algorithm and Tweedie's formula."""
        x = as_sequences("x", x, self.shape)
        signal, noise = signal_and_noise(batch_times(t, x).cpu().expand(len(x), 1, 1))
        noisy, units = x.cpu().double(), self._units
        # In the units of `shown`, each channel has noise of its own size.
        seen = signal * units.shift + units.scale * noisy
        inputs = (seen, signal.expand_as(seen), (noise * units.scale).expand_as(seen))
        passes = (self._apart(z).split(CHAINS_A_PASS) for z in inputs)
        means = units.standardise(self._join(torch.cat(list(map(self._posterior_mean, *passes)))))
        return cast_like((signal * means - noisy) / noise**2, x)

    def standardised(self, normalisation: Normalisation) -> "MappedChains":
        """The law of these sequences in the units of a trained model."""
        law, units = copy.copy(self), self._units
        shift = units.restore(normalisation.shift)
        law._units = Normalisation(shift, units.scale * normalisation.scale)
        return law

    def _posterior_mean(self, x: Tensor, signal: Tensor, noise: Tensor) -> Tensor:
        fits = (signal * x / noise**2) @ self.shown.T
        fits -= (signal / noise)[:, :1] ** 2 @ self.shown.T.square() / 2
        # The floor keeps an impossible jump from leaving no probability at all.
        evidence = fits.softmax(dim=2).clamp(min=1e-100).unbind(dim=1)
        forward, backward = [self.prior * evidence[0]], [torch.ones_like(evidence[0])]
        for ahead, behind in zip(evidence[1:], evidence[:0:-1], strict=True):
            forward.append(_normalise(forward[-1]) @ self.transition * ahead)
            backward.append(_normalise(backward[-1] * behind) @ self.transition.T)
        return _normalise(torch.stack(forward, 1) * torch.stack(backward[::-1], 1)) @ self.shown

    def _apart(self, sequences: Tensor) -> Tensor:
        return sequences.unflatten(2, (self.chains, -1)).transpose(1, 2).flatten(0, 1)

    def _join(self, chains: Tensor) -> Tensor:
        return chains.unflatten(0, (-1, self.chains)).transpose(1, 2).flatten(2)


def _normalise(weights: Tensor) -> Tensor:
    return weights / weights.sum(dim=-1, keepdim=True)


def warp(z: Tensor) -> Tensor:
    """z + exp(−z²) + 2 sin z, which pens most Gaussian numbers between two sharp edges."""
    return z + torch.exp(-(z**2)) + 2 * torch.sin(z)


def spiral(z: Tensor) -> Tensor:
    """Four channels that lie on a curve."""
    return torch.cat([z, torch.sin(z), torch.cos(z), torch.sin(2 * z)], dim=-1)


def _standard(length: int) -> DenseGaussian:
    return DenseGaussian(standard_process(length).covariance(), length)


def _non_stationary(length: int) -> DenseGaussian:
    place = torch.linspace(0, 1, length, dtype=torch.float64)
    clock, spread = (16 ** (place - 0.5)).cumsum(0), 3 ** (place - 0.5)
    temporal = torch.exp(-(clock[:, None] - clock).abs() / 4) * torch.outer(spread, spread)
    return DenseGaussian(torch.kron(temporal, standard_process(1).spatial_cov), length)


def _non_separable(length: int) -> DenseGaussian:
    # The widest mode of Σ is the slowest, and each thinner one is three times as fast.
    variances, modes = torch.linalg.eigh(standard_process(1).spatial_cov)
    temporal = torch.stack([torch.exp(-lag_matrix(length).double() / 3**k) for k in range(4)])
    blocks = torch.einsum("kij,k,bk,ck->ibjc", temporal, variances, modes, modes)
    return DenseGaussian(blocks.reshape(4 * length, 4 * length), length)


DEPARTURES: dict[str, Callable[[int], DenseGaussian | MappedChains]] = {
    "none": _standard,
    "non-stationary": _non_stationary,
    "non-separable": _non_separable,
    "non-gaussian": lambda length: MappedChains(warp, 4, length),
    "gplvm": lambda length: MappedChains(spiral, 1, length),
}


def departure(name: str, length: int = 32) -> DenseGaussian | MappedChains:
    """Four channels of about unit variance, with ``sample(n, seed)`` and ``score(x, t)``.

    Args:
        name: ``"none"`` is the standard problem. In ``"non-stationary"`` its clock speeds up
            sixteenfold along the sequence, and its spread triples. In ``"non-separable"`` each mode
            of Σ has its own kernel. ``"non-gaussian"`` is `warp` of four independent chains, and
            ``"gplvm"`` is `spiral` of one.
        length: The number of frames, N.
    """
    return DEPARTURES[one_of("name", name, DEPARTURES)](count("length", length))
