"""A Gaussian law of sequences, given some of their entries (Chapter 13)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gpdit.frames import Frame
from gpdit.inputs import Array, as_sequences, as_tensor, draw_count, not_numbers, positive, warn
from gpdit.randomness import make_generator

# A variance this far below the widest is rounding. It is raised to that, so that no interval
# claims to know more than the arithmetic does.
ROUNDING = 1e-15
IMPLAUSIBLE = 10  # standard deviations, in the root mean square over the observed modes
TINY = 1e-100
RESIDUAL, MOST_ITERATIONS = 1e-8, 10_000


@dataclass(frozen=True)
class Posterior:
    """Completions of sequences, in the user's units. Observed entries are as they were given.

    Attributes:
        draws: Independent completions, of shape ``(draws, n, N, d)``.
        mean: The best guess of each entry, of shape ``(n, N, d)``.
        std: The standard deviation of each entry. Both are exact from ``gp.condition``, and are
            estimated from the draws by `impute`.
        gaussian: Whether the law is known to be Gaussian, so that intervals need no draws.
        weights: Under a `Mixture`, the ``(n, K)`` probabilities of its laws. Otherwise None.
    """

    draws: Tensor
    mean: Tensor
    std: Tensor
    gaussian: bool
    weights: Tensor | None = None

    def shaped(self, frame: Frame) -> "Posterior":
        """This, with each frame laid out as `frame` says."""
        draws, mean, std = map(frame.unflatten, (self.draws, self.mean, self.std))
        return replace(self, draws=draws, mean=mean, std=std)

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
    data: Array, observed: Array | None, shape: tuple[int, ...] | None, frame: Frame | None = None
) -> tuple[Tensor, Tensor]:
    """Float64 ``(n, N, d)`` sequences with zeros in their gaps, and a mask of the same shape.

    `shape` is that of one sequence or clip, and `frame` says which cells it always lacks.
    """
    values = data.detach().cpu().double().numpy() if isinstance(data, Tensor) else data
    try:
        values = np.ma.asarray(values, dtype=np.float64).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise not_numbers("data", data) from error
    if observed is None:
        mask = ~np.isnan(values)
    else:
        mask = np.asarray(observed.cpu() if isinstance(observed, Tensor) else observed)
        if mask.dtype != bool:
            raise TypeError(f"observed holds {mask.dtype}. Pass True where an entry is known.")
    # The shape is checked first, so that the mask is not blamed for it.
    length, frame = shape[0] if shape else None, frame or (Frame(shape[1:]) if shape else None)

    def checked(array: np.ndarray) -> Tensor:
        return frame.sequences("data", array, length) if frame else as_sequences("data", array)

    checked(np.zeros(values.shape))
    if mask.shape not in (values.shape[1:2], values.shape[1:], values.shape):
        raise ValueError(
            f"observed has shape {mask.shape}. Pass {values.shape[1:2]} for whole frames, "
            f"{values.shape[1:]} for entries, or {values.shape} for each sequence."
        )
    if mask.ndim == 1:
        mask = mask.reshape(-1, *[1] * (values.ndim - 2))
    mask = np.broadcast_to(mask, values.shape)
    return checked(np.where(mask, values, 0)), checked(mask) > 0


def covariance_root(variances: Tensor, modes: Tensor) -> Tensor:
    """The symmetric root of the covariance with these modes, none thinner than rounding."""
    return (modes * variances.clamp(min=ROUNDING * variances.max()).sqrt()) @ modes.T


class Regression:
    """Conditions draws or means on the observations, by kriging (Matheron's rule).

    It works with a root R of the covariance, whose condition number is only the root of C's, and
    so it subtracts no two variances that are nearly equal.

    Args:
        values: ``(n, N, d)`` observations.
        observed: Their mask. Sequences with one mask share one decomposition.
        root: R, with RRᵀ = C.
    """

    def __init__(self, values: Tensor, observed: Tensor, root: Tensor) -> None:
        self.values, self.observed, self.root = values, observed, root
        masks, groups = observed.flatten(1).unique(dim=0, return_inverse=True)
        self.groups = [(mask, groups == k) for k, mask in enumerate(masks)]

    def given(self, guesses: Tensor) -> "Correction":
        """x + C_·o C_oo⁻¹(y − x_o), for guesses x of shape ``(draws, n, N, d)``."""
        result, misses = guesses.flatten(2).clone(), (self.values - guesses).flatten(2)
        variances = torch.zeros_like(result[0])
        innovations, evidence = variances.new_zeros(2, len(variances))
        for mask, members in self.groups:
            # With R_oᵀ = QT, the observations fix the part of the white noise that Q spans.
            basis, triangle = torch.linalg.qr(self.root[mask].T)
            missed = misses[:, members][..., mask]
            white = torch.linalg.solve_triangular(triangle, missed, upper=True, left=False)
            explained = self.root @ basis
            result[:, members] += white @ explained.T
            variances[members] = (self.root - explained @ basis.T).square().sum(dim=1)
            squares = white[0].square().sum(dim=1)
            innovations[members] = (squares / max(1, len(triangle))).sqrt()
            evidence[members] = -squares / 2 - triangle.diagonal().abs().log().sum()
        moved = torch.where(self.observed, self.values, result.view_as(guesses))
        unknown = variances.view_as(self.values) * ~self.observed
        return Correction(moved, unknown, innovations, evidence)


class Correction(NamedTuple):
    """The conditioned guesses, their conditional variances, and how far the first one missed.

    For each sequence, `innovations` is the root mean square of the whitened misses. `evidence` is
    the log-density of the observations about that guess, less a term that only counts them.
    """

    guesses: Tensor
    variances: Tensor
    innovations: Tensor
    evidence: Tensor

    def warn_if_implausible(self) -> None:
        _warn_if_implausible(self.innovations)


def _warn_if_implausible(innovations: Tensor) -> None:
    if (worst := innovations.max().item()) > IMPLAUSIBLE:
        warn(
            f"The observations are {worst:,.0f} standard deviations from what this law makes, so "
            "the result may be wild. If they are rounded or noisy, pass noise=..."
        )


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
    return condition_on_each([(mean, covariance)], values, mask, draws, seed)[0][0]


def condition_on_each(
    laws: Iterable[tuple[Tensor, Tensor]],
    values: Tensor,
    mask: Tensor,
    draws: int,
    seed: int | None,
) -> tuple[list[Posterior], Tensor]:
    """The posterior under each mean and covariance, and the ``(n, K)`` log-evidence for them."""
    size = (draw_count("draws", draws, values.shape), *values.shape)
    z = torch.randn(size, generator=make_generator(seed, "conditioning"), dtype=torch.float64)
    posteriors, innovations, evidence = [], [], []
    for mean, covariance in laws:
        # In units of each entry's own spread, a small channel is not mistaken for a singular one.
        spread = covariance.diagonal().sqrt().view(mean.shape)
        unit = torch.where(spread > 0, spread, 1)
        correlation = covariance / torch.outer(unit.flatten(), unit.flatten())
        correlation.diagonal().fill_(1)
        root = covariance_root(*torch.linalg.eigh(correlation))
        # The first guess is the mean, and the others are draws of the prior.
        guesses = torch.cat([torch.zeros_like(z[:1]), (z.flatten(2) @ root).view(size)])
        found = Regression((values - mean) / unit, mask, root).given(guesses)
        filled = torch.where(mask, values, mean + spread * found.guesses)
        posteriors.append(Posterior(filled[1:], filled[0], spread * found.variances.sqrt(), True))
        innovations.append(found.innovations)
        # An entry with no variance either rules the law out, or is very strong evidence for it.
        possible = ((values == mean) | ~mask | (spread > 0)).flatten(1).all(dim=1)
        volume = (spread.clamp(min=TINY).log() * mask).sum((1, 2))
        evidence.append((found.evidence - volume).where(possible, -1 / TINY))
    _warn_if_implausible(torch.stack(innovations).amin(dim=0))
    return posteriors, torch.stack(evidence, dim=1)


def condition_by_products(
    mean: Tensor,
    power: Callable[[Tensor, float], Tensor],
    values: Tensor,
    observed: Tensor,
    draws: int,
    seed: int | None,
) -> Posterior:
    """The posterior where C is too large to form, but ``power(x, p)`` gives Cᵖx (Chapter 16).

    By Matheron's rule, a prior draw is corrected by the smoothest change that meets the
    observations: the δ that equals the miss where there is one, and minimises δᵀC⁻¹δ.
    """
    generator, completions = make_generator(seed, "conditioning"), []
    for draw in range(draw_count("draws", draws, values.shape, least=2) + 1):
        z = torch.randn(values.shape, generator=generator, dtype=torch.float64)
        guess = mean + power(z, 0.5) * (draw > 0)
        miss = (values - guess) * observed
        change = _conjugate_gradients(power, -power(miss, -1), ~observed)
        completions.append(torch.where(observed, values, guess + change))
    centre, drawn = completions[0], torch.stack(completions[1:])
    return Posterior(drawn, centre, (drawn - centre).square().mean(dim=0).sqrt(), False)


def _conjugate_gradients(
    power: Callable[[Tensor, float], Tensor], target: Tensor, free: Tensor
) -> Tensor:
    """Solve C⁻¹x = `target` on the `free` entries, with C on them as the preconditioner."""

    def dot(a: Tensor, b: Tensor) -> Tensor:
        return (a * b).sum((1, 2), keepdim=True)

    x, residual = torch.zeros_like(target), target * free
    direction = power(residual, 1) * free
    size = first = dot(residual, direction)
    for _ in range(MOST_ITERATIONS):
        if not (unsolved := size > RESIDUAL**2 * first).any():
            return x
        image = power(direction, -1) * free
        step = (size / dot(direction, image)).where(unsolved, 0)
        x, residual = x + step * direction, residual - step * image
        preconditioned = power(residual, 1) * free
        size, earlier = dot(residual, preconditioned), size
        direction = preconditioned + (size / earlier).where(unsolved, 0) * direction
    raise ValueError("The field is too smooth for conjugate gradients to converge. Pass noise=....")
