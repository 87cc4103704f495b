import numpy as np
import pytest
import torch

import gpdit
from gpdit.process import condition_gaussian, standard_process

SCALES = np.array([1e-4, 1e4])
SPATIAL = np.array([[1, -0.7], [-0.7, 2]]) * np.outer(SCALES, SCALES)
GP = gpdit.GaussianProcess(gpdit.Matern(), 6, SPATIAL, np.arange(12).reshape(6, 2) * SCALES)


def by_precision(gp, x, observed):
    """The posterior of one sequence from the inverse covariance, which the package never forms."""
    precision, o = np.linalg.inv(gp.covariance().numpy()), observed.ravel()
    covariance = np.linalg.inv(precision[~o][:, ~o])
    residual = (x - gp.mean).numpy().ravel()[o]
    return gp.mean.numpy().ravel()[~o] - covariance @ precision[~o][:, o] @ residual, covariance


@pytest.mark.parametrize("seed", range(5))
def test_each_sequence_is_conditioned_on_its_own_mask(seed):
    x, observed = GP.sample(3, seed), np.random.default_rng(seed).random((3, 6, 2)) < 0.5
    posterior = GP.condition(np.where(observed, x, np.nan), seed=seed)
    for k, mask in enumerate(observed):
        mean, covariance = by_precision(GP, x[k], mask)
        np.testing.assert_allclose(posterior.mean[k][~mask], mean, rtol=1e-7)
        np.testing.assert_allclose(posterior.std[k][~mask] ** 2, covariance.diagonal(), rtol=1e-7)
    for result in (posterior.mean, *posterior.draws, *posterior.interval()):
        assert torch.equal(result[observed], x[observed])


def test_the_draws_have_the_joint_law():
    gp, frames = standard_process(6, 2), np.array([True, False, False, True, False, False])
    x = gp.sample(1, seed=0)
    mean, covariance = by_precision(gp, x[0], frames.repeat(2))
    draws = gp.condition(x, frames, draws=40_000, seed=0).draws[:, 0, ~frames].flatten(1)
    np.testing.assert_allclose(draws.mean(0), mean, atol=0.02)
    np.testing.assert_allclose(draws.T.cov(), covariance, atol=0.02)


def test_an_interval_is_the_gaussian_one():
    posterior = standard_process(2, 1).condition([[[2.0], [np.nan]]])
    gamma, (low, high) = np.exp(-1 / 4), posterior.interval(0.9)
    margin = 1.6448536 * np.sqrt(1 - gamma**2)
    assert [low[0, 1, 0], high[0, 1, 0]] == pytest.approx([2 * gamma - margin, 2 * gamma + margin])


def test_a_singular_kernel_interpolates():
    gp = standard_process(64, 1, nu=2, ell=64)
    x = gp.sample(2, seed=0)
    assert (gp.condition(x, torch.arange(64) != 30).mean - x).abs().max() < 1e-5


def test_rounded_data_needs_noise_under_a_smooth_kernel():
    gp, observed = standard_process(nu=2, ell=16), torch.arange(32) < 24
    x = gp.sample(50, seed=0)
    with pytest.warns(UserWarning, match="pass noise="):
        gp.condition(x.round(decimals=2), observed)
    posterior = gp.condition(x.round(decimals=2), observed, noise=0.01 / 12**0.5)
    whitened = ((posterior.mean - x) / posterior.std)[:, ~observed]
    assert whitened.std() == pytest.approx(1, abs=0.15)


def test_a_masked_array_keeps_its_mask():
    posterior = standard_process(2, 1).condition(np.ma.masked_equal([[[2.0], [-999]]], -999))
    assert posterior.mean[0, 1, 0] == pytest.approx(2 * np.exp(-1 / 4))


def test_with_nothing_observed_the_posterior_is_the_prior():
    posterior = GP.condition(np.full((1, 6, 2), np.nan))
    torch.testing.assert_close(posterior.mean[0], GP.mean)
    np.testing.assert_allclose(posterior.std[0, 3] ** 2, SPATIAL.diagonal())


@pytest.mark.parametrize(
    ("data", "observed", "message"),
    [
        (np.zeros((6, 2)), None, r"data has shape \(6, 2\)"),
        (np.zeros((1, 6, 2)), [True, False], r"observed has shape \(2,\)"),
        (np.zeros((1, 6, 2)), [0, 1, 2, 3, 4, 5], "observed holds int"),
        (np.full((1, 6, 2), np.nan), [True] * 6, "data holds NaN"),
    ],
)
def test_bad_input_is_named(data, observed, message):
    with pytest.raises((ValueError, TypeError), match=message):
        GP.condition(data, observed)


def test_any_dense_gaussian_can_be_conditioned():
    # By hand: the mean is 2 + (1/4)(3 − 1), and the variance is 3 − 1/4.
    posterior = condition_gaussian([[1], [2]], [[4, 1], [1, 3]], [[[3], [np.nan]]], seed=0)
    assert posterior.mean.flatten().tolist() == pytest.approx([3, 2.5])
    assert posterior.std.flatten().tolist() == pytest.approx([0, 2.75**0.5])
    with pytest.raises(ValueError, match=r"\(Nd, Nd\) covariance"):
        condition_gaussian([[1], [2]], np.eye(3), [[[3], [np.nan]]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ell", [16, 200, 5000])
def test_intervals_on_a_smooth_kernel_cover_and_are_narrow(ell):
    gp, frames = standard_process(32, 1, nu=2, ell=ell), np.arange(32)
    x = gp.sample(500, seed=0)
    for known in (abs(frames - 15.5) > 4, frames < 24, frames % 2 == 0):
        posterior = gp.condition(x, known, draws=2, seed=1)
        whitened = ((posterior.mean - x) / posterior.std)[:, ~known]
        assert (whitened.abs() < 1.96).double().mean() > 0.93
        # Where rounding sets the width, it errs on the wide side.
        assert whitened.std() > 0.1


def test_a_constant_channel_is_known_exactly():
    gp = gpdit.GaussianProcess(gpdit.Matern(), 4, [[1, 0], [0, 0]], np.full((4, 2), 7.0))
    posterior = gp.condition(gp.sample(1, seed=0), np.arange(4) < 2)
    assert (posterior.draws[..., 1] == 7).all() and (posterior.std[..., 1] == 0).all()
