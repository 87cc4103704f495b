"""What every kind of score promises, whatever computes it."""

import random

import numpy as np
import pytest
import torch

import gpdit
from gpdit.construction import construct_for_stamps
from gpdit.construction.shallow import ShallowScore
from gpdit.diffusion import Normalisation
from gpdit.evaluation import EmpiricalScore, SampleCovarianceScore
from gpdit.process import DampedParticle, DenseGaussian, IrregularProcess, standard_process

from reference import random_inputs

GP = standard_process(6, 2, nu=2, ell=1)
STAMPED = IrregularProcess(GP.kernel, [0, 0.3, 4, 2, 2, 5], GP.spatial_cov)
MIXED = gpdit.Mixture([GP, standard_process(6, 2)])
BUILDERS = {
    "mixture": lambda: MIXED.score,
    "for a mixture": lambda: gpdit.construct_transformer(MIXED, steps=20),
    "guided": lambda: gpdit.guided(GP.score, MIXED.score, 2),
    "gated": lambda: gpdit.train(MIXED.sample(64), steps=20, options={"gate": True}),
    "exact": lambda: GP.score,
    "gd": lambda: gpdit.UnrolledScore(GP, steps=20),
    "momentum": lambda: gpdit.UnrolledScore(GP, tol=1e-3, method="momentum"),
    "exact style": lambda: gpdit.construct_transformer(GP, tol=1e-3, method="momentum"),
    "trapezoid": lambda: gpdit.construct_transformer(GP, steps=5, style="trapezoid"),
    "softmax": lambda: gpdit.construct_transformer(GP, steps=5, style="softmax"),
    "shallow": lambda: ShallowScore(GP, tol=1e-3),
    "trained": lambda: gpdit.train(GP.sample(64), steps=20, device="cpu", progress=False),
    "windowed": lambda: gpdit.train(GP.sample(64), steps=20, options={"window": 2}),
    "unet": lambda: gpdit.train(GP.sample(64), "unet", 20),
    "video unet": lambda: gpdit.train(GP.sample(64), "video-unet", 5, options={"width": 4}),
    "unrolled": lambda: gpdit.train(GP.sample(64), "unrolled", 5, options={"depth": 8}),
    "given": lambda: gpdit.train(GP.sample(64), steps=5, context=[[[1]]]).given([[[1]]]),
    "kernel": lambda: gpdit.train(GP.sample(64), "kernel", 5, options={"depth": 2}),
    "relu": lambda: gpdit.train(GP.sample(64), "relu", 5, options={"depth": 2}),
    "irregular": lambda: STAMPED.score,
    "particle": lambda: DampedParticle(STAMPED.context).score,
    "for stamps": lambda: construct_for_stamps(
        STAMPED.lag_covariance, 6, 5, steps=5, knots=5
    ).given(STAMPED.context),
    "with units": lambda: gpdit.with_units(GP.score, Normalisation([0, 1], [1, 2])),
    "dense": lambda: DenseGaussian(GP.covariance(), 6).score,
    "sample covariance": lambda: SampleCovarianceScore(GP.sample(8)),
    "empirical": lambda: EmpiricalScore(GP.sample(8, seed=0)),
}
X = torch.from_numpy(random_inputs(GP, n=3))


@pytest.fixture(scope="module", params=BUILDERS)
def score(request):
    return BUILDERS[request.param]()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_result_is_like_x(score, dtype):
    result = score(X.to(dtype), 0.5)
    assert (result.shape, result.dtype, result.requires_grad) == (X.shape, dtype, False)


def test_each_sequence_gets_its_own_time(score):
    times = torch.tensor([0.01, 0.3, 5.0])
    apart = torch.cat([score(X[i : i + 1], t.item()) for i, t in enumerate(times)])
    torch.testing.assert_close(score(X, times), apart, rtol=1e-4, atol=1e-4)


def test_lists_and_arrays_of_any_layout_are_accepted(score):
    expected = score(X, 0.5)
    backwards = X.numpy()[::-1].copy()[::-1]
    for x in (X.tolist(), backwards, np.asfortranarray(X.numpy())):
        assert torch.equal(score(x, [0.5] * 3), expected)
    assert torch.equal(score(X.long(), 1), score(X.long().double(), 1.0))


def test_autograd_passes_through(score):
    x = X.clone().requires_grad_()
    (gradient,) = torch.autograd.grad((score(x, 1.0) * X).sum(), x)
    slope = ((score(1.01 * X, 1.0) - score(0.99 * X, 1.0)) * X).sum() / 0.02
    assert (gradient * X).sum().item() == pytest.approx(slope.item(), rel=1e-2)


@pytest.mark.parametrize(
    ("x", "t", "message"),
    [
        (X[0], 1.0, r"shape \(6, 2\).*x\[None\]"),
        (X.mT, 1.0, r"must be \(batch, 6, 2\)"),
        (X * torch.nan, 1.0, "x holds NaN"),
        (X, -0.1, "negative.*t > 0"),
        (X, torch.nan, "t holds NaN"),
        (X, [1.0, 2.0], "one for each sequence"),
    ],
)
def test_bad_input_is_named(score, x, t, message):
    with pytest.raises(ValueError, match=message):
        score(x, t)


@pytest.mark.parametrize("kind", BUILDERS)
def test_global_random_state_is_untouched(kind):
    def state():
        return torch.get_rng_state().tolist(), str(np.random.get_state()), random.getstate()  # noqa: NPY002

    before, score = state(), BUILDERS[kind]()
    gpdit.sample(score, (2, *GP.shape), steps=20)
    gpdit.score_error(score, GP, n=1, seed=None)
    assert state() == before


@pytest.mark.gpu
def test_cuda_agrees_with_the_cpu(score):
    result = score(X.cuda(), torch.tensor([0.01, 0.3, 5.0]).cuda())
    assert result.is_cuda
    torch.testing.assert_close(result.cpu(), score(X, torch.tensor([0.01, 0.3, 5.0])))
