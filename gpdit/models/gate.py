"""A gate that tells a network which law a sequence comes from, by its second moments (Chapter 17).

The log-odds of two Gaussian laws are quadratic in x. A network finds that quadratic slowly, since
it is of no use until the blocks can act on it. So the gate measures it before training.
"""

import warnings
from contextlib import nullcontext

import scipy.cluster.vq
import scipy.linalg
import torch
from torch import Tensor, nn
from torch.nn import functional

from gpdit.diffusion.schedule import T0, signal_and_noise
from gpdit.diffusion.units import Normalisation
from gpdit.frames import Frame
from gpdit.models.layers import linear
from gpdit.models.pictures import Pictures

STATISTICS, REGIMES = 16, 16
# A window of a sequence, and the leading channels that it and a window of a clip keep.
MOST_FRAMES, MOST_VALUES, MOST_CHANNELS, MOST_COLOURS = 12, 32, 16, 2
# A regime is seldom in a batch, so its embedding must learn faster than the other weights.
REGIME_GAIN = 3.0
MOST_WINDOWS, LEAST_ENERGY = 2048, 1e-3
# So many sequences are blended into each surrogate, which divides their fourth cumulants by it.
BLENDED = 32
FEWEST_SEQUENCES, MOST_SEQUENCES, MOST_FITTED_VALUES = 256, 4096, 2**24
# A statistic counts if its variance is so many times a Gaussian's, by so many standard errors.
LEAST_RATIO, LEAST_ERRORS = 1.5, 4.0


class LocalMoments(nn.Module):
    """Statistics of a noisy sequence's second moments, in which the data differs most.

    It averages ppᵀ over small windows p, in the principal components of such windows, and whitens
    that for the time t. It keeps the directions in which the result varies more than a Gaussian's.
    """

    windows: Tensor
    pairs: Tensor
    mean: Tensor
    channels: Tensor
    modes: Tensor
    variances: Tensor
    directions: Tensor

    def __init__(self, length: int, frame: Frame) -> None:
        super().__init__()
        self.frame, self.cells = frame, Pictures(frame, 1)
        kept = min(frame.channels, MOST_COLOURS if frame.is_picture else MOST_CHANNELS)
        self.register_buffer("windows", _windows(length, frame, kept), persistent=False)
        size = self.windows.shape[1]
        self.register_buffer("pairs", torch.triu_indices(size, size), persistent=False)
        tables = {
            "mean": torch.zeros(length, frame.size),
            "channels": torch.eye(frame.channels, kept),
            "modes": torch.eye(size),
            "variances": torch.ones(size),
            "directions": torch.eye(size * (size + 1) // 2, STATISTICS),
        }
        for name, table in tables.items():
            self.register_buffer(name, table.float())

    @classmethod
    def of(cls, data: Tensor, frame: Frame) -> "LocalMoments":
        """With every table measured from clean ``(n, N, d)`` sequences, on the CPU."""
        data, fitted = _thinned(data).float(), cls(data.shape[1], frame)
        fitted.mean = data.mean(dim=0)
        centred, kept = data - fitted.mean, fitted.channels.shape[1]
        cells = fitted.cells.cut(centred).flatten(0, 2)
        fitted.channels = _leading(cells.T @ cells, kept)
        total = torch.stack([fitted._moments(part).sum(0) for part in centred.split(64)]).sum(0)
        variances, fitted.modes = torch.linalg.eigh(total / len(data))
        fitted.variances = variances.clamp(min=1e-6)
        real, gaussian = fitted.beside_surrogates(data)
        excess = _leading(real.T @ real - gaussian.T @ gaussian, STATISTICS)
        fitted.directions = functional.pad(excess, (0, STATISTICS - excess.shape[1]))
        return fitted

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        """``(batch, STATISTICS)`` numbers, near 0 for a sequence with the data's own moments."""
        # The thin modes multiply any rounding by 1/σ.
        with nullcontext() if x.is_meta else torch.autocast(x.device.type, enabled=False):
            signal, noise = signal_and_noise(t[:, None])
            noised = signal**2 * self.variances + noise**2
            whitened = self._whitened(x - signal[..., None] * self.mean, noised)
            # Noise drowns the thin modes first, so each counts by its share of signal.
            shares = self._pair_means(self.variances / noised)
            sizes = (shares**2 @ self.directions**2).clamp(min=1e-30).sqrt()
            return (whitened * shares) @ self.directions / sizes

    def beside_surrogates(self, data: Tensor) -> tuple[Tensor, Tensor]:
        """The centred moments of sequences, and those of as many nearly Gaussian ones.

        A surrogate is a sum of sequences with signs, so it has their covariance. The signs make an
        orthogonal matrix, which would leave independent Gaussian sequences just that.
        """
        group = min(BLENDED, 1 << len(data).bit_length() - 1)
        data = data[: len(data) - len(data) % group] - data.mean(dim=0)
        signs = torch.from_numpy(scipy.linalg.hadamard(group)).to(data) / group**0.5
        surrogates = (signs @ data.view(group, -1)).view_as(data)
        # What the earliest noise hides need not be told apart.
        floor = (self.variances + T0)[None]
        real, gaussian = (
            torch.cat([self._whitened(part, floor) for part in x.split(64)])
            for x in (data, surrogates)
        )
        return real - real.mean(dim=0), gaussian - gaussian.mean(dim=0)

    def _moments(self, centred: Tensor) -> Tensor:
        values = (self.cells.cut(centred) @ self.channels).flatten(1)
        windows = values.index_select(1, self.windows.flatten()).unflatten(1, self.windows.shape)
        parts = windows @ self.modes
        return parts.mT @ parts / len(self.windows)

    def _whitened(self, centred: Tensor, variances: Tensor) -> Tensor:
        """The upper triangle of the correlations, with the log of each energy over its variance.

        Two smooth laws differ in energies that are both tiny, which only the logarithm shows.
        """
        (rows, columns), moments = self.pairs, self._moments(centred)
        energies = moments.diagonal(dim1=1, dim2=2) + LEAST_ENERGY * variances
        correlations = moments[:, rows, columns] / self._pair_means(energies)
        # By chance, a Gaussian's log-energy varies twice as much as a correlation.
        return correlations.where(rows != columns, (energies / variances).log()[:, rows] / 2**0.5)

    def _pair_means(self, values: Tensor) -> Tensor:
        return (values[:, self.pairs[0]] * values[:, self.pairs[1]]).sqrt()


class MomentGate(nn.Module):
    """Adds what `LocalMoments` says of a sequence to the hidden layer of a DiT's condition.

    It can also be told a *regime*: the cluster in which the clean sequence's statistics lie. A
    small error in the score moves many samples from one law to another. A sampler that draws the
    regime first, as often as the data has it, keeps the laws in proportion.
    """

    centres: Tensor
    shares: Tensor

    def __init__(self, length: int, frame: Frame, width: int, generator: torch.Generator) -> None:
        super().__init__()
        self.moments = LocalMoments(length, frame)
        self.embed = linear(STATISTICS, width, generator)
        self.expand = linear(width, 2 * width, generator)
        self.contract = linear(2 * width, width, generator)
        self.regimes = nn.Parameter(torch.zeros(REGIMES, width, dtype=torch.float32))
        self.register_buffer("centres", torch.zeros(REGIMES, STATISTICS, dtype=torch.float32))
        self.register_buffer("shares", torch.ones(REGIMES, dtype=torch.float32) / REGIMES)

    def fit(self, data: Tensor) -> None:
        """Measure the statistics from clean sequences, and cluster those by k-means."""
        self.moments.load_state_dict(LocalMoments.of(data, self.moments.frame).state_dict())
        points = self._clean_statistics(_thinned(data).to(self.centres)).cpu().unique(dim=0)
        with warnings.catch_warnings(action="ignore"):  # An empty cluster does no harm.
            centres = scipy.cluster.vq.kmeans2(
                points.double().numpy(), min(REGIMES, len(points)), minit="++", seed=0
            )[0]
        self.centres.copy_(torch.from_numpy(centres).float()[torch.arange(REGIMES) % len(centres)])

    def label(self, data: Tensor) -> Tensor:
        """One-hot ``(n, 1, REGIMES)`` regimes of training sequences, whose shares it keeps."""
        distances = (self._clean_statistics(data)[:, None] - self.centres).square().sum(dim=2)
        labels = torch.eye(REGIMES, device=data.device, dtype=data.dtype)[distances.argmin(dim=1)]
        self.shares.copy_(labels.mean(dim=0))
        return labels[:, None]

    def draw(self, n: int, generator: torch.Generator) -> Tensor:
        """One-hot regimes for `n` samples, stratified so that each has close to its share."""
        edges = self.shares.cpu().double().cumsum(dim=0)
        offset = torch.rand((), generator=generator, dtype=torch.float64)
        places = (torch.randperm(n, generator=generator) + offset).double() / n * edges[-1]
        return torch.eye(REGIMES)[torch.searchsorted(edges[:-1], places, right=True), None]

    def forward(self, x: Tensor, t: Tensor, hidden: Tensor, regime: Tensor | None = None) -> Tensor:
        # asinh tames the statistics of an outlier.
        hidden = hidden + self.embed(self.moments(x, t).asinh())[:, None]
        if regime is not None:
            hidden = hidden + REGIME_GAIN * regime @ self.regimes
        return hidden + self.contract(functional.silu(self.expand(functional.silu(hidden))))

    def _clean_statistics(self, data: Tensor) -> Tensor:
        parts = (self.moments(part, part.new_full([len(part)], T0)) for part in data.split(64))
        return torch.cat(list(parts)).asinh()


def is_overdispersed(data: Tensor, frame: Frame, units: Normalisation) -> bool:
    """Whether the second moments of ``(n, N, d)`` sequences vary more than a Gaussian's would.

    The earlier half of the sequences chooses the statistics, and the later half tests them.
    """
    if len(data) < FEWEST_SEQUENCES:
        return False
    earlier, later = units.standardise(_thinned(data)).float().chunk(2)
    fitted = LocalMoments.of(earlier, frame)
    real, gaussian = ((z @ fitted.directions) ** 2 for z in fitted.beside_surrogates(later))
    error = ((real.var(dim=0) + gaussian.var(dim=0)) / len(real)).sqrt()
    real, gaussian = real.mean(dim=0), gaussian.mean(dim=0)
    return bool(((real > LEAST_RATIO * gaussian) & (real - gaussian > LEAST_ERRORS * error)).any())


def _windows(length: int, frame: Frame, channels: int) -> Tensor:
    """Each row lists a window's places among (frame, cell, channel). It wraps round a picture."""
    frames, side = (
        (2, 5 - channels) if frame.is_picture else (min(MOST_FRAMES, MOST_VALUES // channels), 1)
    )
    extents = [min(pair) for pair in zip((frames, side, side), (length, *frame.grid), strict=True)]
    starts = (length - extents[0] + 1, *frame.grid)
    corners = torch.cartesian_prod(*map(torch.arange, starts))
    corners = corners[:: -(-len(corners) // MOST_WINDOWS)]
    places = corners[:, None] + torch.cartesian_prod(*map(torch.arange, extents))
    (i, row, column), (height, width) = places.unbind(2), frame.grid
    cells = (i * height + row % height) * width + column % width
    return (channels * cells[..., None] + torch.arange(channels)).flatten(1)


def _thinned(data: Tensor) -> Tensor:
    most = max(FEWEST_SEQUENCES, min(MOST_SEQUENCES, MOST_FITTED_VALUES // data[0].numel()))
    return data[:: -(-len(data) // most)].cpu().contiguous()


def _leading(matrix: Tensor, most: int) -> Tensor:
    """Eigenvectors of the largest eigenvalues, as columns."""
    return torch.linalg.eigh(matrix)[1][:, -most:].flip(1)
