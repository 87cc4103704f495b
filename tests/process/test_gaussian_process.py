import numpy as np
import pytest
import scipy.stats
import torch

import gpdit
from gpdit.process import standard_process

from reference import dense_score, noised_matrix, random_inputs, random_process, relative_error

KERNEL = gpdit.PoweredExponential()
TIMES = np.array([1e-3, 0.01, 0.7, 8.0])
CASES = [
    standard_process(1, 1),
    standard_process(1, 3),
    standard_process(9, 1),
    gpdit.GaussianProcess(
        gpdit.PoweredExponential(2, 64), 128, [[2, 1], [1, 3]], np.arange(256).reshape(128, 2) / 99
    ),
    *map(random_process, range(24)),
]


@pytest.mark.parametrize("gp", CASES)
def test_score_equals_a_dense_solve_and_the_gradient_of_the_log_density(gp):
    x = torch.from_numpy(random_inputs(gp)).requires_grad_()
    score = gp.score(x.detach(), TIMES)
    (gradient,) = torch.autograd.grad(gp.log_density(x, TIMES).sum(), x)
    assert relative_error(score, dense_score(gp, x.detach(), TIMES)) < 1e-8
    assert relative_error(score, gradient) < 1e-8


@pytest.mark.parametrize("gp", CASES)
def test_density_spectrum_and_covariance_equal_the_dense_ones(gp):
    x, dense = random_inputs(gp), noised_matrix(gp, 0.3)
    law = scipy.stats.multivariate_normal(np.exp(-0.15) * gp.mean.numpy().ravel(), dense)
    np.testing.assert_allclose(gp.log_density(x, 0.3), law.logpdf(x.reshape(4, -1)), rtol=1e-10)
    np.testing.assert_allclose(gp.spectrum(0.3), np.linalg.eigvalsh(dense), rtol=1e-10)
    np.testing.assert_allclose(gp.covariance(0.3), dense, atol=1e-13)


@pytest.mark.parametrize("seed", range(6))
def test_samples_have_the_right_mean_and_covariance(seed):
    gp, n = random_process(seed, longest=6), 100_000
    samples, truth = gp.sample(n, seed).flatten(1).numpy(), noised_matrix(gp, 0)
    scale = np.sqrt(np.diag(truth))
    assert (abs(samples.mean(0) - gp.mean.numpy().ravel()) < 5 * scale / n**0.5).all()
    assert (abs(np.cov(samples.T) - truth) < 7 * np.outer(scale, scale) / n**0.5).all()


def test_draws_do_not_depend_on_eigenvector_signs(monkeypatch):
    expected, eigh = standard_process().sample(3, seed=0), torch.linalg.eigh

    def flipped(matrix):
        values, vectors = eigh(matrix)
        return values, vectors * (-1) ** torch.arange(len(values))

    monkeypatch.setattr(torch.linalg, "eigh", flipped)
    torch.testing.assert_close(standard_process().sample(3, seed=0), expected)


def test_seeds():
    gp = standard_process()
    assert torch.equal(gp.sample(2, seed=1), gp.sample(2, seed=np.int64(1)))
    assert not torch.equal(gp.sample(2, seed=1), gp.sample(2, seed=2))
    assert not torch.equal(gp.sample(2), gp.sample(2))


def test_a_singular_kernel_gets_no_jitter():
    samples = gpdit.GaussianProcess(lambda m: 1.0, 16).sample(50, seed=0)
    assert (samples - samples[:, :1]).abs().max() < 1e-6 < samples.std()


def test_time_zero_needs_a_density():
    gp, smooth = standard_process(), standard_process(nu=2, ell=64)
    x = random_inputs(gp)
    assert relative_error(gp.score(x, 0), dense_score(gp, x, 0.0)) < 1e-10
    for method in (smooth.score, smooth.log_density):
        with pytest.raises(ValueError, match=r"kernel's matrix is singular.*t > 0"):
            method(x, [1, 1, 0, 1])
    with pytest.raises(ValueError, match="spatial_cov is singular"):
        gpdit.GaussianProcess(KERNEL, 32, np.ones((4, 4))).score(x, 0)


def test_a_low_rank_float32_covariance_is_accepted():
    factor = torch.randn(3, 8, generator=torch.Generator().manual_seed(0))
    assert gpdit.GaussianProcess(KERNEL, 4, factor.T @ factor).spectrum().min() == 0


def test_the_process_keeps_its_own_copies():
    mean, cov = torch.zeros(4, 1).double(), torch.ones(1, 1).double()
    gp = gpdit.GaussianProcess(KERNEL, 4, cov, mean)
    mean += 1
    cov += 1
    assert (gp.mean.sum(), gp.spatial_cov.sum()) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"spatial_cov": [[1, 2], [2, 1]]}, "eigenvalue -1.*Pass a covariance"),
        ({"spatial_cov": [[1e12, 0], [0, -1e-6]]}, "not positive semidefinite"),
        ({"spatial_cov": [[1, 0.5], [0.4, 1]]}, r"not symmetric.*\(0, 1\) is 0.5"),
        ({"spatial_cov": [1, 2]}, r"shape \(2,\).*square"),
        ({"spatial_cov": [[np.nan]]}, "spatial_cov holds NaN"),
        ({"mean": np.zeros(32)}, r"mean has shape \(32,\).*\(32, 1\)"),
        ({"length": 0}, "length=0"),
        ({"length": 10**9}, "past the limit"),
    ],
)
def test_bad_processes_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        gpdit.GaussianProcess(KERNEL, **arguments)


@pytest.mark.parametrize("arguments", [{"length": 2.5}, {"spatial_cov": [[1, 0], [1]]}])
def test_wrong_types_are_named(arguments):
    with pytest.raises(TypeError, match=next(iter(arguments))):
        gpdit.GaussianProcess(KERNEL, **arguments)


@pytest.mark.parametrize("seed", range(6))
def test_channels_of_very_different_scales_each_keep_their_digits(seed):
    rng = np.random.default_rng(seed)
    scales, correlation = 10 ** rng.uniform(-7, 7, 4), np.corrcoef(rng.normal(size=(4, 8)))
    gp = gpdit.GaussianProcess(gpdit.Matern(), 1, correlation * np.outer(scales, scales))
    x = gp.sample(20_000, seed=0)
    white = x[:, 0].numpy() / scales
    np.testing.assert_allclose(np.cov(white.T), correlation, atol=0.04)
    expected = -np.linalg.solve(correlation, white[:5].T).T
    np.testing.assert_allclose(gp.score(x[:5], 0.0)[:, 0].numpy() * scales, expected, rtol=1e-6)
