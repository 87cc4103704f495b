"""Classifier-free guidance against closed forms, and training with labels that are dropped."""

import math

import pytest
import torch

import gpdit
from gpdit.data import named_mixture
from gpdit.diffusion import Normalisation, add_noise
from gpdit.training import Recipe

LAW = named_mixture("two-rhythms", 8)


def white(variance):
    return gpdit.GaussianProcess(gpdit.Matern(), 1, [[variance]])


def test_guidance_adds_the_gradient_of_the_log_posterior():
    x = add_noise(LAW.sample(4, 0), 0.5, 0).requires_grad_()
    (pull,) = torch.autograd.grad(LAW.posterior(x, 0.5)[:, 1].log().sum(), x)
    for scale in (0, 1, 3.5):
        found = gpdit.guided(LAW.laws[1].score, LAW.score, scale)(x, 0.5)
        torch.testing.assert_close(found, LAW.score(x, 0.5) + scale * pull)


def test_the_guided_flow_takes_a_geometric_mean_of_the_variances():
    score, u = gpdit.guided(white(0.5).score, white(1.5).score, 3), math.expm1(0.01)
    path = list(gpdit.diffusion.sample_path(score, (1, 1, 1), 200, "adams", horizon=16, seed=0))
    expected = math.exp(-0.01) * (0.5 + u) ** 3 / (1.5 + u) ** 2
    assert (path[-1][1] / path[0][1]).item() ** 2 == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("steps", [20, 80])
def test_the_second_order_sampler_keeps_a_thin_and_a_wide_mode(steps):
    law = gpdit.GaussianProcess(gpdit.Matern(), 1, [[1e-3, 0], [0, 9]], [[2.0, -1.0]])
    drawn = gpdit.sample(law.score, (100_000, 1, 2), steps, "dpm", seed=0)[:, 0]
    assert drawn.var(dim=0).allclose(law.covariance(0.01).diagonal(), rtol=30 / steps**2 + 0.015)
    assert drawn.mean(dim=0).allclose(math.exp(-0.005) * law.mean[0], atol=0.04)


def test_dropped_labels_teach_one_network_both_scores():
    kernel = gpdit.PoweredExponential(1, 2)
    parts = [gpdit.GaussianProcess(kernel, 2, [[9.0]], [[m], [m]]) for m in (46.0, 54.0)]
    law, labels = gpdit.Mixture(parts), torch.eye(2)[:, None]
    data, k = law.labelled_sample(4096, 0)
    recipe = Recipe(context_dropout=0.3)
    model = gpdit.train(data, steps=300, context=labels[k], recipe=recipe, seed=0, progress=False)
    told, untold = model.given(labels[1:]), model.given(0 * labels[1:])
    for score, right, wrong in ((told, parts[1], law), (untold, law, parts[1])):
        assert gpdit.score_error(score, right) < min(0.03, gpdit.score_error(score, wrong) / 5)
    guided = gpdit.guided(told, untold, 3)
    assert gpdit.score_error(gpdit.guided(told, untold, 1), parts[1]) < 0.03
    drawn = guided.normalisation.restore(gpdit.sample(guided, (200, *guided.shape), 40, seed=0))
    assert drawn.mean() > 55
    assert not hasattr(guided, "sample")


def test_bad_arguments_are_named():
    other = gpdit.with_units(LAW.score, Normalisation([1.0], [2.0]))
    with pytest.raises(ValueError, match="different units"):
        gpdit.guided(LAW.score, other, 2)
    with pytest.raises(TypeError, match="unconditional is a Mixture"):
        gpdit.guided(LAW.score, LAW, 2)
    with pytest.raises(ValueError, match="scale"):
        gpdit.guided(LAW.score, LAW.score, math.nan)
    with pytest.raises(ValueError, match="context_dropout"):
        Recipe(context_dropout=1)
    with pytest.raises(ValueError, match="no context to drop"):
        gpdit.train(LAW.sample(8, 0), recipe=Recipe(context_dropout=0.1), progress=False)
