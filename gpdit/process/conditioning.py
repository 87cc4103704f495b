"""A Gaussian law of sequences, given some of their entries (Chapter 13)."""

import warnings
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gpdit.inputs import Array, as_sequences, as_tensor, count, positive
from gpdit.randomness import make_generator

# Modes of the observed entries that are this much thinner than the widest count as singular.
SINGULAR = 1e-12
IMPLAUSIBLE = 10  # standard deviations, in the root mean square over the observed modes


@dataclass(frozen=True)
class Posterior:
    """Completions of sequences, in the user's units. Observed entries are as they were given.

    Attributes:
        draws: Independent completions, of shape ``(draws, n, N, d)``.
        mean: The best guess of each entry, of shape ``(n, N, d)``.
        std: Its standard deviation. Both are exact from ``gp.condition``, and are estimated
            from the draws by `impute`.
        gaussian: Whether the law is known to be Gaussian, so that intervals need no draws.
    """

    draws: Tensor
    mean: Tensor
    std: Tensor
    gaussian: bool

    def interval(self, level: float = 0.95) -> tuple[Tensor, Tensor]:
        """The ends of the central interval that holds each entry with probability `level`."""
        tail = (1 - positive("level", level, below=1)) / 2
        if self.gaussian:
            margin = -torch.special.ndtri(self.std.new_tensor(tail)) * self.std
            return self.mean - margin, self.mean + margin
        if tail * (len(self.draws) + 1) < 1 - 1e-9:
            raise ValueError(
                f"level={level:g} is beyond the range of {len(self.draws)} draws. Lower it, or "
                f"pass draws={np.ceil(1 / tail - 1 - 1e-9):.0f} or more."
            )
        # A new draw falls below the k-th of m with probability k/(m + 1), which is Weibull's rule.
        low, high = np.quantile(self.draws.numpy(), [tail, 1 - tail], axis=0, method="weibull")
        return torch.from_numpy(low), torch.from_numpy(high)


def as_observations(
    data: Array, observed: Array | None, shape: tuple[int, int] | None
) -> tuple[Tensor, Tensor]:
    """Float64 sequences with zeros in their gaps, and a boolean mask of the same shape."""
    values = data.detach().cpu().double().numpy() if isinstance(data, Tensor) else data
    values = np.ma.asarray(values, dtype=np.float64).filled(np.nan)
    if observed is None:
        mask = ~np.isnan(values)
    else:
        mask = np.asarray(observed.cpu() if isinstance(observed, Tensor) else observed)
        if mask.dtype != bool:
            raise TypeError(f"observed holds {mask.dtype}. Pass True where an entry is known.")
    # The shape is checked first, so that the mask is not blamed for it.
    as_sequences("data", np.zeros(values.shape), shape)
    if mask.shape not in (values.shape[1:2], values.shape[1:], values.shape):
        raise ValueError(
            f"observed has shape {mask.shape}. Pass {values.shape[1:2]} for whole frames, "
            f"{values.shape[1:]} for entries, or {values.shape} for each sequence."
        )
    mask = np.broadcast_to(mask[:, None] if mask.ndim == 1 else mask, values.shape)
    return as_sequences("data", np.where(mask, values, 0)), torch.from_numpy(mask.copy())


class Regression:
    """Moves guesses onto the observations, and their other entries as a covariance says.

    Args:
        values: ``(n, N, d)`` observations.
        observed: Their mask. Sequences with one mask share one decomposition.
    """

    def __init__(self, values: Tensor, observed: Tensor) -> None:
        self.values, self.observed = values, observed
        masks, groups = observed.flatten(1).unique(dim=0, return_inverse=True)
        self.groups = [(mask, groups == k) for k, mask in enumerate(masks)]

    def correct(self, guesses: Tensor, covariance: Tensor) -> Tensor:
        """x + C_·o C_oo⁻¹(y − x_o), for guesses x of shape ``(draws, n, N, d)``."""
        result, misses = guesses.flatten(2).clone(), (self.values - guesses).flatten(2)
        for mask, members in self.groups:
            result[:, members] += misses[:, members][..., mask] @ _gain(covariance, mask)
        return torch.where(self.observed, self.values, result.view_as(guesses))

    def variances(self, covariance: Tensor) -> Tensor:
        """The diagonal of C − C_·o C_oo⁻¹ C_o· for each sequence."""
        left = covariance.diagonal().repeat(len(self.values), 1)
        for mask, members in self.groups:
            left[members] -= (covariance[mask] * _gain(covariance, mask)).sum(dim=0)
        return left.view_as(self.values).clamp(min=0) * ~self.observed

    def surprise(self, covariance: Tensor) -> float:
        """The largest whitened root mean square of a sequence's observations, for a mean of 0."""
        squares = [0.0]
        for mask, members in self.groups:
            y = self.values[members].flatten(1)[:, mask]
            whitened = (y @ _observed_inverse(covariance, mask) * y).sum(dim=1)
            squares.append(whitened.max().item() / max(1, y.shape[1]))
        return max(squares) ** 0.5

    def draw(self, mean: Tensor, covariance: Tensor, seed: int | None) -> Tensor:
        """For each ``(draws, n, N, d)`` mean, one draw of that Gaussian given the observations."""
        variances, modes = torch.linalg.eigh(covariance)
        root = (modes * variances.clamp(min=0).sqrt()) @ modes.T
        generator = make_generator(seed, "conditioning")
        z = torch.randn(mean.shape, generator=generator, dtype=torch.float64).flatten(2)
        return self.correct(mean + (z @ root).view(mean.shape), covariance)


def _observed_inverse(covariance: Tensor, mask: Tensor) -> Tensor:
    return torch.linalg.pinv(covariance[mask][:, mask], rtol=SINGULAR, hermitian=True)


def _gain(covariance: Tensor, mask: Tensor) -> Tensor:
    return _observed_inverse(covariance, mask) @ covariance[mask]


def condition_gaussian(
    mean: Array,
    covariance: Array,
    data: Array,
    observed: Array | None = None,
    draws: int = 100,
    seed: int | None = None,
) -> Posterior:
    """The exact posterior under an ``(N, d)`` mean and an ``(Nd, Nd)`` covariance (Chapter 13).

    The other arguments are those of `GaussianProcess.condition`.
    """
    mean, covariance = (
        as_tensor("mean", mean).double(),
        as_tensor("covariance", covariance).double(),
    )
    if mean.ndim != 2 or covariance.shape != (mean.numel(), mean.numel()):
        raise ValueError(
            f"mean has the shape {tuple(mean.shape)} and covariance {tuple(covariance.shape)}. "
            "Pass an (N, d) mean and an (Nd, Nd) covariance."
        )
    values, mask = as_observations(data, observed, (mean.shape[0], mean.shape[1]))
    # In units of each entry's own spread, a small channel is not mistaken for a singular one.
    spread = covariance.diagonal().sqrt()
    spread = torch.where(spread > 0, spread, 1)
    correlation, spread = covariance / torch.outer(spread, spread), spread.view(mean.shape)
    regression = Regression((values - mean) / spread, mask)
    if (surprise := regression.surprise(correlation)) > IMPLAUSIBLE:
        warnings.warn(
            f"The observations are {surprise:,.0f} standard deviations from what this process "
            "makes, so the result may be wild. If they are rounded or noisy, pass noise=...",
            stacklevel=3,
        )
    zeros = values.new_zeros(count("draws", draws), *values.shape)
    centre, drawn = (
        torch.where(mask, values, mean + spread * standard)
        for standard in (
            regression.correct(zeros[:1], correlation)[0],
            regression.draw(zeros, correlation, seed),
        )
    )
    return Posterior(drawn, centre, spread * regression.variances(correlation).sqrt(), True)
