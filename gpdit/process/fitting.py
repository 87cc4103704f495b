"""Fit a Gaussian-process sequence to data: a mean, a Toeplitz Γ and a Σ (Chapter 8)."""

import torch
from torch import Tensor

from gpdit.inputs import Array, as_sequences, check_dense_size, count
from gpdit.process.gaussian_process import GaussianProcess
from gpdit.process.kernels import Tabulated
from gpdit.process.positions import lag_matrix

ROUNDS = 6
RIDGE = 0.01  # Diffusion fills thinner modes with noise, so they need no greater weight.


def fit_process(data: Array) -> GaussianProcess:
    """The process with a free mean, a free kernel and a free Σ that fits ``(n, N, d)`` data.

    Γ and Σ are estimated in turn, by least squares weighted with the inverse of the estimate so
    far. That is close to maximum likelihood, and also works where Γ or Σ is singular.
    """
    data = as_sequences("data", data).detach().cpu().double()
    n, length, channels = data.shape
    count("len(data)", n, least=2)
    mean = data.mean(dim=0)
    scale = (data - mean).square().mean((0, 1)).sqrt()
    if not scale.any():
        raise ValueError("data holds copies of one sequence. Pass sequences that differ.")
    x = (data - mean) / torch.where(scale > 0, scale, 1) / (n - 1) ** 0.5
    check_dense_size("length", length)
    temporal = torch.eye(length, dtype=torch.float64)
    for _ in range(ROUNDS):
        weight = _ridge_inverse(temporal)
        spatial = x.flatten(0, 1).T @ (weight @ x).flatten(0, 1) / (weight * temporal).sum()
        spatial = (spatial + spatial.T) / 2
        other = _ridge_inverse(spatial)
        moments = torch.einsum("kib,kjb->ij", x @ other, x) / (other * spatial).sum()
        lags = _nearest_toeplitz(moments, weight)
        negative = torch.linalg.eigvalsh(lags[lag_matrix(length)])[0].clamp(max=0)
        if -negative > RIDGE * lags[0]:
            # Few smooth sequences can give a fit that is far from any covariance.
            lags = _tapered_lags(moments)
        else:
            lags[0] -= negative  # This removes the eigenvalue and keeps the matrix Toeplitz.
        temporal, spatial = (lags / lags[0])[lag_matrix(length)], spatial * lags[0]
    spatial_cov = (spatial * torch.outer(scale, scale)).view(channels, channels)
    return GaussianProcess(Tabulated(temporal[0]), length, spatial_cov, mean)


def _ridge_inverse(matrix: Tensor) -> Tensor:
    return torch.linalg.inv(matrix + RIDGE * torch.eye(len(matrix), dtype=matrix.dtype))


def _nearest_toeplitz(matrix: Tensor, weight: Tensor) -> Tensor:
    """The first row of the symmetric Toeplitz T that minimises ‖√W (T − matrix) √W‖_F."""
    length = len(matrix)
    # The inner products of shifted diagonals are the two-dimensional autocorrelation of W.
    size = (2 * length, 2 * length)
    shifts = torch.fft.irfft2(torch.fft.rfft2(weight, size).abs().square(), size)
    m = torch.arange(length)
    diagonals = torch.where(m > 0, 2.0, 1.0)
    gram = (shifts[m][:, m] + shifts[m][:, -m]) / 2 * torch.outer(diagonals, diagonals)
    return torch.linalg.solve(gram, _lag_sums(weight @ matrix @ weight))


def _tapered_lags(matrix: Tensor) -> Tensor:
    """Each diagonal's sum over N. This is biased towards zero, but is always a kernel."""
    sums = _lag_sums(matrix)
    return torch.cat([sums[:1], sums[1:] / 2]) / len(matrix)


def _lag_sums(matrix: Tensor) -> Tensor:
    return torch.bincount(lag_matrix(len(matrix)).ravel(), matrix.ravel())
