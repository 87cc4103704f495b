"""Sequences or clips that come from one of several Gaussian laws, unlabelled (Chapter 17)."""

import math
from collections.abc import Iterable
from functools import cached_property

import torch
from torch import Tensor

from gpdit.diffusion.horizon import Extent
from gpdit.diffusion.schedule import noised_covariance
from gpdit.diffusion.score import cast_like
from gpdit.diffusion.units import Normalisation
from gpdit.frames import frame_of
from gpdit.inputs import Array, as_constant, check_dense_size, draw_count, positive
from gpdit.process.conditioning import Posterior, as_observations, condition_on_each
from gpdit.process.dense import DenseGaussian
from gpdit.process.field import FieldProcess
from gpdit.process.gaussian_process import GaussianProcess
from gpdit.randomness import make_generator

Gaussian = GaussianProcess | FieldProcess | DenseGaussian


class Mixture:
    """A Gaussian mixture: each sequence comes from law k with probability w_k (Chapter 17).

    Everything is exact and in float64, and works with log-densities, so the laws may be as far
    apart or as close as you like.

    Args:
        laws: The K components, of one shape: `GaussianProcess`, `FieldProcess` or `DenseGaussian`.
        weights: K numbers, none negative, which are scaled to add up to 1. None means equal ones.

    Attributes:
        laws: The components, as a tuple.
        weights: w, of shape ``(K,)``.
        shape: That of one sequence or clip.
        mean: The mean of the mixture, of that shape.
    """

    sampler = "dpm"

    def __init__(self, laws: Iterable[Gaussian], weights: Array | None = None) -> None:
        self.laws = tuple(laws) if isinstance(laws, Iterable) else ()
        if not self.laws:
            raise ValueError(f"laws={laws!r:.60} lists no law. Pass a list of one or more.")
        self.shape = tuple(getattr(self.laws[0], "shape", ()))
        for k, law in enumerate(self.laws):
            if not isinstance(law, Gaussian):
                raise TypeError(
                    f"laws[{k}] is a {type(law).__name__}. Pass a GaussianProcess, a FieldProcess "
                    "or a DenseGaussian."
                )
            if law.shape != self.shape:
                raise ValueError(
                    f"laws[{k}] has the shape {law.shape}, and laws[0] {self.shape}. Pass laws of "
                    "one shape."
                )
        given = as_constant("weights", [1] * len(self.laws) if weights is None else weights)
        if given.shape != (len(self.laws),) or given.min() < 0 or given.max() == 0:
            raise ValueError(
                f"weights={given.tolist()!r:.60} does not suit {len(self.laws)} laws. Pass one "
                "number for each, none negative and not all zero."
            )
        self.weights = given.double().log().softmax(dim=0)
        self.frame = frame_of(self.laws[0])
        self._means = torch.stack([law.mean for law in self.laws])
        self.mean = torch.tensordot(self.weights, self._means, dims=1)

    def __repr__(self) -> str:
        weights = ", ".join(f"{weight:.3g}" for weight in self.weights.tolist())
        return f"Mixture({list(self.laws)!r}, weights=[{weights}])"

    def sample(self, n: int, seed: int | None = None) -> Tensor:
        """Draw `n` clean sequences."""
        return self.labelled_sample(n, seed)[0]

    def labelled_sample(self, n: int, seed: int | None = None) -> tuple[Tensor, Tensor]:
        """The draws of `sample`, and the index of the law that each came from."""
        n, generator = draw_count("n", n, self.shape), make_generator(seed, "mixture")
        labels = _categorical(self.weights, (n,), generator)
        seeds = torch.randint(2**62, (len(self.laws),), generator=generator).tolist()
        drawn = torch.empty(n, *self.shape, dtype=torch.float64)
        for k, members in zip(*labels.unique(return_counts=True), strict=True):
            drawn[labels == k] = self.laws[k].sample(int(members), seed=seeds[k])
        return drawn, labels

    def posterior(self, x: Array, t: Array = 0.0) -> Tensor:
        """π, the probability of each law given x at diffusion time `t`: float64, ``(batch, K)``."""
        return self._log_joint(x, t).softmax(dim=1)

    def log_density(self, x: Array, t: Array = 0.0) -> Tensor:
        """The log-density of each sequence at diffusion time `t`: float64, shape ``(batch,)``."""
        return self._log_joint(x, t).logsumexp(dim=1)

    def score(self, x: Array, t: Array) -> Tensor:
        """The exact score Σ π_k s_k at one diffusion time, or at one for each sequence."""
        flat = self.frame.sequences("x", x, self.shape[0])
        exact = flat.double()
        shares = zip(self.posterior(exact, t).T[..., None, None], self.laws, strict=True)
        total = sum((share * law.score(exact, t) for share, law in shares), 0 * exact)
        return self.frame.like(cast_like(total, flat), x)

    def covariance(self, t: float = 0.0) -> Tensor:
        """The covariance within the laws plus that of their means, for up to 8,192 values."""
        check_dense_size("the size of a sequence", math.prod(self.shape), "Use the laws' own.")
        offsets = (self._means - self.mean).flatten(1)
        total = offsets.T @ (self.weights[:, None] * offsets)
        for weight, law in zip(self.weights, self.laws, strict=True):
            total += weight * dense_covariance(law)
        return noised_covariance(total, t)

    def best_gaussian(self) -> DenseGaussian:
        """The Gaussian with this mean and covariance, whose score is the best linear one."""
        return DenseGaussian(self.covariance(), self.shape[0], self.mean.flatten(1))

    def condition(
        self,
        data: Array,
        observed: Array | None = None,
        draws: int = 100,
        seed: int | None = None,
        noise: float | None = None,
    ) -> Posterior:
        """The exact law of the missing entries, as in `GaussianProcess.condition`.

        It is a mixture again, whose ``weights`` are the ``(n, K)`` probabilities of the laws given
        what is observed. A sequence has at most 8,192 values.
        """
        values, mask = as_observations(data, observed, self.shape)
        nugget = 0.0 if noise is None else positive("noise", noise) ** 2
        size = (draw_count("draws", draws, values.shape), len(values))

        def moments(law: Gaussian) -> tuple[Tensor, Tensor]:
            covariance = dense_covariance(law).clone()
            covariance.diagonal().add_(nugget)
            return law.mean.flatten(1), covariance

        parts, evidence = condition_on_each(map(moments, self.laws), values, mask, draws, seed)
        weights = (self.weights.log() + evidence).softmax(dim=1)
        labels = _categorical(weights, size, make_generator(seed, "mixture"))
        drawn = parts[0].draws
        for k, part in enumerate(parts):
            drawn[labels == k] = part.draws[labels == k]
        means, stds = (torch.stack([getattr(p, name) for p in parts]) for name in ("mean", "std"))
        shares = weights.T[..., None, None]
        mean = values.where(mask, (shares * means).sum(dim=0))
        std = (shares * (stds**2 + (means - mean) ** 2)).sum(dim=0).sqrt()
        return Posterior(drawn, mean, std, False, weights).shaped(self.frame)

    @cached_property
    def extent(self) -> Extent:
        """How far the law is from white noise, by which `gpdit.sample` chooses its horizon."""
        # Until the means are lost in the noise, they decide each law's share.
        apart = (self._means - self.mean).flatten(1).square().sum(dim=1).max().item()
        widest = max(law.extent.top_variance for law in self.laws)
        return Extent(widest + apart, max(law.extent.offset for law in self.laws))

    def standardised(self, normalisation: Normalisation) -> "Mixture":
        """The law of these sequences in the units of a trained model."""
        return Mixture([law.standardised(normalisation) for law in self.laws], self.weights)

    def _log_joint(self, x: Array, t: Array) -> Tensor:
        flat = self.frame.sequences("x", x, self.shape[0])
        densities = torch.stack([law.log_density(flat, t) for law in self.laws], dim=1)
        return cast_like(densities, densities) + self.weights.log().to(densities)


def dense_covariance(law: Gaussian) -> Tensor:
    """C, stacked frame by frame."""
    return law.covariance if isinstance(law, DenseGaussian) else law.covariance()


def _categorical(weights: Tensor, size: tuple[int, ...], generator: torch.Generator) -> Tensor:
    """Indices of the last axis of `weights`, by inverting their cumulative sums."""
    uniform = torch.rand(*size, 1, generator=generator, dtype=torch.float64)
    edges = weights.cumsum(dim=-1)
    return (uniform * edges[..., -1:] >= edges[..., :-1]).sum(dim=-1)
