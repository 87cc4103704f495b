"""A sampler outside its range chooses another horizon, or says that it is."""

import warnings

import numpy as np
import pytest
import torch

import gpdit
from gpdit.evaluation import SampleCovarianceScore, sampler_law
from gpdit.process import DenseGaussian, standard_process

pytestmark = pytest.mark.filterwarnings("error")


def process(length, cov, mean=0.0, ell=4.0):
    kernel = gpdit.PoweredExponential(1, ell)
    return gpdit.GaussianProcess(kernel, length, cov, np.full((length, len(cov)), mean))


FAR = {
    "large mean": process(8, [[100.0]], 1013),
    "large scale": process(8, [[1e4]]),
    "one large channel": process(4, np.diag([1, 1e4])),
}


@pytest.mark.parametrize("method", ["sde", "ode", "adams"])
@pytest.mark.parametrize("gp", FAR.values(), ids=FAR)
def test_a_known_law_gets_its_horizon_and_any_other_a_warning(gp, method):
    spread = gp.spatial_cov.diagonal().sqrt()
    drawn = gpdit.sample(gp.score, (4000, *gp.shape), method=method, seed=0)
    left = (drawn - np.exp(-0.005) * gp.mean) / spread
    assert left.mean((0, 1)).abs().max() < 0.06
    assert (left.std((0, 1)) - 1).abs().max() < 0.08
    law = sampler_law(gp.score, gp.shape, method=method)
    assert ((law.mean.view(gp.shape) - drawn.mean(0)) / spread).abs().max() < 0.06
    for score, horizon in ((lambda x, t: gp.score(x, t), None), (gp.score, 8.0)):
        with pytest.warns(UserWarning, match="At horizon=8 .*longer horizon"):
            gpdit.sample(score, (1, *gp.shape), method=method, horizon=horizon, seed=0)


def test_one_wide_mode_among_thousands_is_seen():
    gp = process(512, 0.99 + 0.01 * np.eye(16), ell=1000)
    with pytest.warns(UserWarning, match="wrong variance"):
        gpdit.sample(gp.score, (2, *gp.shape), 50, horizon=8, seed=0)
    horizon, _ = next(gpdit.diffusion.sample_path(gp.score, (1, *gp.shape)))
    assert horizon == pytest.approx(np.log(10 * gp.spectrum()[-1].item()))


def test_every_score_that_holds_its_law_chooses():
    gp = process(2, [[4.0]], 1013)
    for score in (
        DenseGaussian(gp.covariance(), 2, gp.mean).score,
        gpdit.UnrolledScore(gp, tol=1e-4),
        gpdit.construct_transformer(gp, tol=1e-4, method="momentum"),
        SampleCovarianceScore(gp.sample(2000, seed=0)),
    ):
        assert gpdit.sample(score, (100, 2, 1), seed=0).mean() == pytest.approx(1008, abs=1)


@pytest.mark.parametrize("method", ["sde", "ode", "adams"])
def test_ordinary_scores_keep_the_usual_horizon_in_silence(method):
    gp, model = standard_process(), gpdit.pretrained("slow")
    size = (2, *gp.shape)
    usual = gpdit.sample(gp.score, size, 30, method, horizon=8, seed=0)
    assert torch.equal(gpdit.sample(gp.score, size, 30, method, seed=0), usual)
    assert model.sample(2, seed=0, steps=30, method=method).shape == size


@pytest.mark.parametrize("method", ["sde", "ode", "adams"])
@pytest.mark.parametrize("steps", [1, 2, 3, 5, 7, 10, 20, 50])
def test_samples_have_about_their_spread_or_a_warning(steps, method):
    gp = standard_process(32, 1)
    for score in (gp.score, lambda x, t: gp.score(x, t)):
        with warnings.catch_warnings(record=True, action="always") as said:
            drawn = gpdit.sample(score, (300, 32, 1), steps, method, seed=0)
        assert abs(drawn.std() - 1) < 0.15 or "too few" in str(said[0].message)
        assert steps < 50 or not said


@pytest.mark.parametrize(("method", "steps"), [("ode", 100), ("adams", 40)])
def test_steps_that_miss_a_large_mean_are_warned_of(method, steps):
    gp = process(8, [[1.0]], 1013)
    with pytest.warns(UserWarning, match="their mean is off"):
        gpdit.sample(gp.score, (1, 8, 1), steps, method)
    drawn = gpdit.sample(gp.score, (500, 8, 1), 10 * steps, method, seed=0)
    assert drawn.mean() == pytest.approx(1013 * np.exp(-0.005), abs=0.15)
