"""The distance of a score, or of its samples, from a known law (Chapters 2, 6 to 8 and 11)."""

from gpdit.evaluation.budget import (
    ErrorBudget,
    Term,
    discretisation_bound,
    early_stopping_error,
    error_budget,
    mixing_error,
)
from gpdit.evaluation.discriminator import discriminative_score
from gpdit.evaluation.gaussians import Gaussian, kl_divergence, total_variation_bounds, wasserstein
from gpdit.evaluation.girsanov import Estimate, girsanov_integral
from gpdit.evaluation.laws import sampler_law
from gpdit.evaluation.metrics import covariance_error, score_error, score_error_curve
from gpdit.evaluation.samples import (
    BesideFloor,
    SampleErrors,
    paired_distance,
    paired_samples,
    sample_errors,
    sample_factors,
)
from gpdit.evaluation.yardsticks import EmpiricalScore, SampleCovarianceScore, toeplitz_score

__all__ = [
    "BesideFloor",
    "EmpiricalScore",
    "ErrorBudget",
    "Estimate",
    "Gaussian",
    "SampleCovarianceScore",
    "SampleErrors",
    "Term",
    "covariance_error",
    "discretisation_bound",
    "discriminative_score",
    "early_stopping_error",
    "error_budget",
    "girsanov_integral",
    "kl_divergence",
    "mixing_error",
    "paired_distance",
    "paired_samples",
    "sample_errors",
    "sample_factors",
    "sampler_law",
    "score_error",
    "score_error_curve",
    "toeplitz_score",
    "total_variation_bounds",
    "wasserstein",
]
