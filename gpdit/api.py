"""The main names, which ``gpdit`` offers as its own."""

from gpdit import data
from gpdit.construction import construct_transformer
from gpdit.diffusion import guided, sample, with_units
from gpdit.evaluation import score_error
from gpdit.filling import fill, forecast
from gpdit.process import (
    DampedOscillation,
    EmbeddedExponential,
    FieldProcess,
    GaussianProcess,
    Matern,
    Mixture,
    PoweredExponential,
    RationalQuadratic,
)
from gpdit.tasks import compare, diagnose
from gpdit.training import load, pretrained, train
from gpdit.unrolling import UnrolledScore

__all__ = [
    "DampedOscillation",
    "EmbeddedExponential",
    "FieldProcess",
    "GaussianProcess",
    "Matern",
    "Mixture",
    "PoweredExponential",
    "RationalQuadratic",
    "UnrolledScore",
    "compare",
    "construct_transformer",
    "data",
    "diagnose",
    "fill",
    "forecast",
    "guided",
    "load",
    "pretrained",
    "sample",
    "score_error",
    "train",
    "with_units",
]
