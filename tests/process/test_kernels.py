import math

import numpy as np
import pytest
import torch

import gpdit
from gpdit.process import lag_matrix, lag_products, position_embeddings

M = np.arange(12.0)


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (gpdit.PoweredExponential(1.5, 4), np.exp(-(M**1.5) / 4)),
        (gpdit.Matern(0.5, 3), np.exp(-M / 3)),
        (gpdit.Matern(1.5, 3), (1 + M / 3**0.5) * np.exp(-M / 3**0.5)),
        (gpdit.Matern(2.5, 1), (1 + 5**0.5 * M + 5 * M**2 / 3) * np.exp(-(5**0.5) * M)),
        (gpdit.RationalQuadratic(2, 3), (1 + M**2 / 36) ** -2),
        (gpdit.DampedOscillation(4, 4), np.exp(-M / 4) * np.cos(np.pi * M / 2)),
    ],
)
def test_closed_forms(kernel, expected):
    np.testing.assert_allclose(kernel(M), expected, rtol=1e-12, atol=1e-15)
    np.testing.assert_array_equal(kernel(-M), kernel(M))
    assert kernel(0) == 1


def test_smoothest_matern_is_near_its_limit_at_any_scale():
    for ell in (0.01, 3, 1e7):
        gp = gpdit.GaussianProcess(gpdit.Matern(50, ell), 12)
        np.testing.assert_allclose(gp.correlations, np.exp(-((M / ell) ** 2) / 2), atol=0.01)


@pytest.mark.parametrize("length", [1, 2, 7, 128])
def test_embeddings_encode_the_lag(length):
    e, lags, g = position_embeddings(length), lag_matrix(length), lag_products(length)
    distances = (e[:, None] - e).norm(dim=-1)
    torch.testing.assert_close(e @ e.T, g[lags])
    assert (g.diff() < 0).all()
    assert ((0.9 * lags <= distances) & (distances <= lags)).all()
    gp = gpdit.GaussianProcess(gpdit.EmbeddedExponential(1.5, 9, length=length), length)
    torch.testing.assert_close(gp.temporal_cov, torch.exp(-(distances**1.5) / 9))


@pytest.mark.parametrize(
    "function",
    [
        lambda m: math.exp(-m / 4),
        lambda m: np.exp(-m / 4),
        lambda m: torch.exp(-m / 4),
        lambda m: 1 if m == 0 else math.e ** (-abs(m) / 4),
    ],
)
@pytest.mark.filterwarnings("error")
def test_any_function_of_the_lag_is_a_kernel(function):
    np.testing.assert_allclose(gpdit.GaussianProcess(function, 12).correlations, np.exp(-M / 4))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: gpdit.PoweredExponential(nu=2.1), r"nu=2.1 is above 2.*\(0, 2\]"),
        (lambda: gpdit.EmbeddedExponential(nu=3, length=8), "above 2"),
        (lambda: gpdit.PoweredExponential(ell=0), "ell=0.*above 0"),
        (lambda: gpdit.PoweredExponential(nu=math.nan), "nu holds NaN"),
        (lambda: gpdit.Matern(ell=-1), "ell=-1.*above 0"),
        (lambda: gpdit.Matern(nu=500), "Use its limit"),
        (lambda: gpdit.RationalQuadratic(alpha=0), "alpha=0"),
        (lambda: gpdit.DampedOscillation(period=0), "period=0"),
        (lambda: gpdit.GaussianProcess(lambda m: -(0.5**m)), r"kernel\(0\) is -1.*variance"),
        (lambda: gpdit.GaussianProcess(lambda m: m < 3), "not positive semidefinite"),
        (lambda: gpdit.GaussianProcess(lambda m: m.sin() / m), r"kernel\(0\) holds NaN"),
    ],
)
def test_bad_kernels_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_kernel_class_is_not_a_kernel():
    with pytest.raises(TypeError, match="with its parameters"):
        gpdit.GaussianProcess(gpdit.Matern)


def test_kernels_add_multiply_and_scale_with_any_function():
    a, b, m = gpdit.Matern(0.5, 3), gpdit.DampedOscillation(5, 7), np.arange(9)
    kernel = np.float64(2) * a + b * (lambda lag: 0.9**lag) / 4 + 0.5
    expected = 2 * np.exp(-m / 3) + np.exp(-m / 5) * np.cos(2 * np.pi * m / 7) * 0.9**m / 4 + 0.5
    np.testing.assert_allclose(kernel(m), expected)
    np.testing.assert_allclose(sum([a, b])(m), a(m) + b(m))
    spatial = np.array([[4, 1], [1, 0.5]])
    gp = gpdit.GaussianProcess(kernel, 9, spatial)
    again = gpdit.GaussianProcess(gp.kernel, 9, gp.spatial_cov)
    for process in (gp, again):
        assert process.correlations[0] == pytest.approx(1)
        whole = np.kron(expected[abs(m[:, None] - m)], spatial)
        np.testing.assert_allclose(process.covariance(), whole)
    x = gp.sample(2, seed=0)
    dense = -np.linalg.solve(gp.covariance(0.1), x.flatten(1).T).T
    np.testing.assert_allclose(gp.score(x, 0.1).flatten(1), dense)


def test_a_sum_works_on_long_sequences_and_a_negative_weight_is_refused():
    kernel = gpdit.Matern() + gpdit.DampedOscillation()
    fft, dense = (gpdit.GaussianProcess(kernel, 16, solver=s) for s in ("fft", "dense"))
    x = dense.sample(2, seed=0)
    np.testing.assert_allclose(fft.score(x, 0.1), dense.score(x, 0.1), atol=1e-6)
    with pytest.raises(ValueError, match="above 0"):
        -1 * kernel


@pytest.mark.parametrize(
    "kernel",
    [
        *(gpdit.Matern(nu, 4) for nu in (0.3, 0.5, 1, 1.5, 7.3)),
        gpdit.PoweredExponential(0.5, 4),
        gpdit.EmbeddedExponential(0.5, 4, length=8),
        gpdit.RationalQuadratic() * gpdit.DampedOscillation() + (lambda m: torch.exp(-m)),
    ],
    ids=range(8),
)
def test_derivatives_in_the_lag_match_finite_differences(kernel):
    lag = torch.tensor([0.0, -0.3, 1.0, 2.0, 9.0], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(kernel, lag)
    assert torch.autograd.gradgradcheck(kernel, lag[1:])


def test_a_parameter_that_expects_a_gradient_is_warned_of():
    one = torch.ones(1, 1, requires_grad=True)
    for build in (
        lambda: gpdit.Matern(ell=one.sum()),
        lambda: gpdit.GaussianProcess(gpdit.Matern(), 1, one),
        lambda: gpdit.GaussianProcess(gpdit.Matern(), 1, mean=one),
        lambda: gpdit.GaussianProcess(lambda m: torch.exp(-m / one.sum()), 2),
    ):
        with pytest.warns(UserWarning, match="requires a gradient"):
            build()


@pytest.mark.parametrize(
    "function",
    [
        lambda m: {0: 1, 1: 0.5, 2: 0.25}.get(m, 0.0),
        lambda m: np.exp(np.log([0.5, 0.5]) * m).mean(),
        lambda m: torch.pow(0.5, m),
        torch.tensor(0.0) * gpdit.Matern() + 0 * gpdit.Matern() + (lambda m: 0.5 ** round(m)),
    ],
    ids=range(4),
)
def test_a_function_may_be_written_in_any_library(function):
    np.testing.assert_allclose(gpdit.GaussianProcess(function, 3).correlations, [1, 0.5, 0.25])
