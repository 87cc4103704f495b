"""Positions, kernels and Gaussian-process sequences, fields and mixtures (Chapters 1, 16, 17)."""

from gpdit.process.conditioning import Posterior, condition_gaussian
from gpdit.process.dense import DenseGaussian
from gpdit.process.field import FieldProcess
from gpdit.process.fitting import fit_process
from gpdit.process.gaussian_process import GaussianProcess, standard_process
from gpdit.process.irregular import IrregularProcess, random_stamps
from gpdit.process.kernels import (
    DampedOscillation,
    EmbeddedExponential,
    Matern,
    PoweredExponential,
    RationalQuadratic,
    Tabulated,
    as_kernel,
)
from gpdit.process.mixture import Mixture
from gpdit.process.particle import DampedParticle
from gpdit.process.positions import lag_matrix, lag_products, position_embeddings

__all__ = [
    "DampedOscillation",
    "DampedParticle",
    "DenseGaussian",
    "EmbeddedExponential",
    "FieldProcess",
    "GaussianProcess",
    "IrregularProcess",
    "Matern",
    "Mixture",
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
    "random_stamps",
    "standard_process",
]
