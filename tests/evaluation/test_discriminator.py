"""A classifier's score, against the best accuracy that any classifier can have."""

import pytest
import torch
from scipy.stats import norm

from gpdit.evaluation import discriminative_score

NOISE = torch.randn(2, 5000, 2, 2, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("classifier", ["usual", "strong"])
@pytest.mark.parametrize("shift", [0.0, 1.0])
def test_it_nearly_reaches_the_bayes_accuracy_between_two_gaussians(classifier, shift):
    # The means lie 2·shift apart, so the best rule is right with the probability Φ(shift).
    samples, real = 1000 + 50 * (NOISE[0] + shift), 1000 + 50 * NOISE[1, :3000]
    score = discriminative_score(samples, real, classifier)
    assert score == pytest.approx(norm.cdf(shift) - 0.5, abs=0.04)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((NOISE[0], NOISE[1], "weak"), "classifier"),
        ((NOISE[0, :1], NOISE[1]), r"len\(samples\)"),
        ((NOISE[0, :, :1], NOISE[1]), "samples"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        discriminative_score(*arguments)
