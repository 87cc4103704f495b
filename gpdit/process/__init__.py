"""Positions, kernels and Gaussian-process sequences (Chapter 1)."""

from gpdit.process.conditioning import Posterior, condition_gaussian
from gpdit.process.dense import DenseGaussian
from gpdit.process.fitting import fit_process
from gpdit.process.gaussian_process import GaussianProcess, standard_process
from gpdit.process.kernels import (
    DampedOscillation,
    EmbeddedExponential,
    Matern,
    PoweredExponential,
    RationalQuadratic,
    Tabulated,
    as_kernel,
)
from gpdit.process.positions import lag_matrix, lag_products, position_embeddings

__all__ = [
    "DampedOscillation",
    "DenseGaussian",
    "EmbeddedExponential",
    "GaussianProcess",
    "Matern",
    "Posterior",
    "PoweredExponential",
    "RationalQuadratic",
    "Tabulated",
    "as_kernel",
    "condition_gaussian",
    "fit_process",
    "lag_matrix",
    "lag_products",
    "position_embeddings",
    "standard_process",
]
