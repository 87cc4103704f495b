"""The solver that never forms Γ, against dense linear algebra."""

import math

import numpy as np
import pytest
import torch

import gpdit
from gpdit import evaluation, probes
from gpdit.process import Tabulated, circulant, fit_process, standard_process

from reference import dense_score, noised_matrix, random_inputs, relative_error

SPATIAL = [[2.0, -0.5], [-0.5, 0.3]]
KERNELS = [
    gpdit.PoweredExponential(1, 4),
    gpdit.PoweredExponential(0.5, 30),
    gpdit.PoweredExponential(2, 64),
    gpdit.Matern(2.5, 4),
    gpdit.DampedOscillation(4, 5),
    gpdit.EmbeddedExponential(1, 4, length=100),
    lambda m: max(0.0, 1 - m / 7),
]
TIMES = np.array([0.001, 0.01, 0.5, 8.0])


def process(kernel, length, spatial_cov=SPATIAL):
    mean = np.random.default_rng(length).normal(size=(length, 2))
    return gpdit.GaussianProcess(kernel, length, spatial_cov, mean, solver="fft")


@pytest.mark.parametrize("length", [30, 97])
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_score_equals_a_dense_solve(kernel, length):
    gp = process(kernel, length)
    x = random_inputs(gp)
    assert relative_error(gp.score(x, TIMES), dense_score(gp, x, TIMES)) < 1e-8


@pytest.mark.parametrize("length", [1, 2, 3])
@pytest.mark.parametrize("kernel", [KERNELS[0], KERNELS[-1]])
def test_the_shortest_lengths_time_zero_and_the_mean_itself(kernel, length):
    gp = process(kernel, length)
    x = random_inputs(gp)
    assert relative_error(gp.score(x, 0.1), dense_score(gp, x, 0.1)) < 1e-8
    assert not gp.score(math.exp(-0.5) * gp.mean[None], 1.0).abs().gt(1e-14).any()
    assert gp.sample(2, seed=0).shape == (2, length, 2)


def test_a_singular_covariance_has_a_score_only_after_time_zero():
    rough, flat = process(KERNELS[0], 20), process(KERNELS[0], 20, np.ones((2, 2)))
    x = random_inputs(rough)
    assert relative_error(rough.score(x, 0), dense_score(rough, x, 0.0)) < 1e-8
    assert relative_error(flat.score(x, 0.01), dense_score(flat, x, 0.01)) < 1e-8
    for gp in (flat, process(KERNELS[2], 20)):
        with pytest.raises(ValueError, match="singular to rounding"):
            gp.score(x, 0)


def test_gradients_equal_those_of_the_dense_solver():
    fft = process(KERNELS[3], 30)
    dense = gpdit.GaussianProcess(fft.kernel, 30, SPATIAL, fft.mean, solver="dense")
    x, t = (torch.tensor(v, requires_grad=True) for v in (random_inputs(fft), TIMES))
    ours, theirs = (torch.autograd.grad(gp.score(x, t).sin().sum(), (x, t)) for gp in (fft, dense))
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("kernel", KERNELS[:5])
def test_samples_have_the_right_law(kernel):
    gp, n = process(kernel, 6), 20_000
    samples, truth = gp.sample(n, seed=0).flatten(1).numpy(), noised_matrix(gp, 0)
    scale = np.sqrt(np.diag(truth))
    assert np.abs((samples.mean(0) - gp.mean.numpy().ravel()) / scale).max() < 4 / n**0.5
    assert np.abs((np.cov(samples.T) - truth) / np.outer(scale, scale)).max() < 6 / n**0.5
    assert torch.equal(gp.sample(2, seed=1), gp.sample(2, seed=1))


def test_a_long_markov_chain_has_its_closed_form():
    gp, rho = standard_process(65_536, 1), math.exp(-1 / 4)
    x = gp.sample(1, seed=0)
    innovations = (x[0, 1:] - rho * x[0, :-1]) / math.sqrt(1 - rho**2)
    assert abs(innovations.std() - 1) < 0.01
    assert abs((innovations[1:] * innovations[:-1]).mean()) < 0.015
    inner = ((1 + rho**2) * x[:, 1:-1] - rho * (x[:, 2:] + x[:, :-2])) / (1 - rho**2)
    assert relative_error(gp.score(x, 0)[:, 1:-1], -inner) < 1e-8


def test_the_length_chooses_the_solver_unless_there_is_no_embedding(monkeypatch):
    monkeypatch.setattr("gpdit.process.gaussian_process.LONGEST_DENSE_BY_DEFAULT", 16)
    assert [standard_process(n).solver for n in (16, 17)] == ["dense", "fft"]
    assert gpdit.GaussianProcess(math.cos, 20).solver == "dense"
    with pytest.raises(ValueError, match=r"no positive circulant embedding.*solver='dense'"):
        gpdit.GaussianProcess(math.cos, 20, solver="fft")
    with pytest.raises(ValueError, match="no positive circulant embedding"):
        gpdit.GaussianProcess(Tabulated(torch.arange(10_000) < 3), 10_000)


def test_a_solve_that_does_not_converge_says_so(monkeypatch):
    gp = process(KERNELS[2], 60)
    with pytest.raises(ValueError, match=r"did not converge.*larger t"):
        gp.score(random_inputs(gp), 1e-14)
    monkeypatch.setattr(circulant, "MOST_ITERATIONS", 2)
    with pytest.raises(ValueError, match="did not converge"):
        gp.score(random_inputs(gp), 0.01)


@pytest.mark.parametrize(
    "call",
    [
        lambda gp, x: gp.temporal_cov,
        lambda gp, x: gp.spectrum(),
        lambda gp, x: gp.covariance(),
        lambda gp, x: gp.log_density(x, 1.0),
        lambda gp, x: gp.condition(x),
        lambda gp, x: gpdit.GaussianProcess(gp.kernel, gp.length, solver="dense"),
        lambda gp, x: gpdit.UnrolledScore(gp, tol=0.01),
        lambda gp, x: gpdit.construct_transformer(gp, 3),
        lambda gp, x: fit_process(x),
        lambda gp, x: evaluation.sample_errors(x, gp),
        lambda gp, x: evaluation.covariance_error(x, gp),
        lambda gp, x: probes.locality_floor(gp, 4),
        lambda gp, x: probes.jacobian_probe(gp.score, x),
    ],
)
def test_what_needs_a_dense_matrix_is_refused(call):
    gp = standard_process(100_000, 1)
    with pytest.raises(ValueError, match="limit"):
        call(gp, gp.sample(2, seed=0))
