"""Metrics on laws and scores whose classes the package does not know."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

import gpdit
from gpdit import evaluation, probes, tasks
from gpdit.data.departures import MappedChains, spiral, warp
from gpdit.diffusion import Normalisation, add_noise, alpha, sigma
from gpdit.evaluation.units import law_seen_by
from gpdit.process import DenseGaussian, standard_process

MEAN = np.linspace(0, 1, 6)[:, None] + [1013, -4]
GP = gpdit.GaussianProcess(gpdit.Matern(), 6, [[100, 3], [3, 0.25]], MEAN)


def bare(law):
    return SimpleNamespace(shape=law.shape, sample=law.sample, score=law.score)


def in_units(shift, scale):
    return gpdit.with_units(lambda x, t: -x, Normalisation(shift, scale))


@pytest.fixture(scope="module")
def model():
    return gpdit.train(GP.sample(500, seed=0), steps=60, seed=0)


MEASURES = {
    "score_error": gpdit.score_error,
    "girsanov": lambda score, law: evaluation.girsanov_integral(score, law).value,
    "paired_distance": evaluation.paired_distance,
}


@pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)
def test_any_law_and_any_wrapper_give_the_figure_of_the_process(model, measure):
    wrapped = gpdit.with_units(lambda x, t: model(x, t), model)
    expected = measure(model, GP)
    assert measure(wrapped, GP) == pytest.approx(expected, rel=1e-4)
    # These draw other points from the same law.
    for law in (bare(GP), DenseGaussian(GP.covariance(), 6, MEAN)):
        assert measure(wrapped, law) == pytest.approx(expected, rel=0.02)


def test_a_bare_gaussian_law_is_carried_exactly_into_other_units():
    score, x = in_units([1000, -3], [20, 0.1]), standard_process(6, 2).sample(3, seed=0)
    times = torch.tensor([0.01, 0.3, 8.0])
    ours, exact = (law_seen_by(score, law).score(x, times) for law in (bare(GP), GP))
    torch.testing.assert_close(ours, exact, rtol=1e-6, atol=1e-6)


def test_probes_and_imputation_read_the_units_of_a_wrapper(model):
    def wrapped(x, t):
        return model(x, t)

    wrapped.normalisation, x = model.normalisation, GP.sample(2, seed=1)
    for call in (
        lambda score: probes.jacobian_probe(score, x).spatial_cov,
        lambda score: tasks.impute(score, x, np.arange(6) < 4, seed=0).mean,
        lambda score: evaluation.error_budget(score, GP, steps=20).score.bound,
    ):
        torch.testing.assert_close(call(wrapped), call(model), rtol=1e-4, atol=0)


def test_sample_metrics_take_any_law():
    x = add_noise(GP.sample(400, seed=3), 0.01, seed=0)
    exact = evaluation.sample_errors(x, GP), evaluation.covariance_error(x, GP, 0.01)
    dense = DenseGaussian(GP.covariance(), 6, MEAN)
    assert evaluation.covariance_error(x, dense, 0.01) == pytest.approx(exact[1])
    assert evaluation.covariance_error(x, bare(GP), 0.01) == pytest.approx(exact[1], abs=0.02)
    found = evaluation.sample_errors(x, bare(GP))
    assert found.kronecker == pytest.approx(exact[0].kronecker, abs=0.02)
    assert evaluation.sample_errors(2 * x, bare(GP)).spatial.value > 2


@pytest.mark.parametrize("metric", [evaluation.sample_errors, evaluation.covariance_error])
@pytest.mark.parametrize("truth", [GP.sample(4, seed=0), GP.score, None])
def test_what_is_no_law_is_named(metric, truth):
    with pytest.raises(TypeError, match="Pass the samples, then a GaussianProcess or any law"):
        metric(GP.sample(4, seed=0), truth)


def test_what_needs_a_process_says_so():
    for call in (evaluation.mixing_error, lambda law: probes.locality_floor(law, 1)):
        with pytest.raises(TypeError, match="Pass a GaussianProcess"):
            call(bare(GP))


def test_rescaled_chains_have_the_score_of_a_sum_over_their_grid():
    chains = MappedChains(spiral, 1, length=1)
    units = Normalisation([1, 0, -2, 0.5], [0.5, 1, 2, 3])
    law = chains.standardised(units)
    x = add_noise(law.sample(20, seed=0), 0.3, seed=0).requires_grad_()
    distances = (x - alpha(0.3) * units.standardise(chains.shown)).square().sum(dim=2)
    density = (chains.prior.log() - distances / (2 * sigma(0.3) ** 2)).logsumexp(dim=1)
    torch.testing.assert_close(law.score(x, 0.3), torch.autograd.grad(density.sum(), x)[0])
    torch.testing.assert_close(units.restore(law.sample(3, seed=1)), chains.sample(3, seed=1))


def test_a_law_that_is_not_gaussian_is_exact_warned_of_or_refused():
    chains, times = MappedChains(warp, 2, length=4), torch.tensor([0.02, 0.3, 4.0]).repeat(20)

    def error(scale):
        score = in_units([1.0, -1.0], scale)
        exact, ours = law_seen_by(score, chains), law_seen_by(score, bare(chains))
        x = add_noise(exact.sample(60, seed=0), times, seed=0)
        return ours.score(x, times).dist(exact.score(x, times)) / exact.score(x, times).norm()

    assert error([3.0, 3.0]) < 1e-6
    with pytest.warns(UserWarning, match="off by about 2.0%"):
        assert 0.002 < error([1.0, 1.02]) < 0.02
    with pytest.raises(ValueError, match="standardise=False"):
        error([1.0, 2.0])


@pytest.mark.parametrize(("mean", "variance"), [(1013, 100), (0, 9), (20, 1), (0, 0.25), (0, 0.01)])
def test_a_wrapper_that_hides_its_units_is_warned_of(mean, variance):
    gp = gpdit.GaussianProcess(gpdit.Matern(0.5), 8, [[variance]], np.full((8, 1), mean))
    hidden = standard_process(8, 1).score
    with pytest.warns(UserWarning, match="with_units") as said:
        gpdit.score_error(hidden, gp, n=4)
    assert [warning.filename for warning in said] == [__file__]


def test_probes_and_imputation_warn_of_hidden_units_too():
    standard = standard_process(16, 2)
    hidden, x = lambda x, t: standard.score(x, t), 5 + 4 * standard.sample(8, seed=0)
    with pytest.warns(UserWarning, match="with_units"):
        probes.jacobian_probe(hidden, x)
    with pytest.warns(UserWarning, match="with_units"):
        tasks.impute(hidden, x, np.arange(16) < 12, draws=2)


@pytest.mark.filterwarnings("error")
def test_a_score_in_the_users_units_is_not_warned_of_even_if_it_is_poor():
    for score in (
        lambda x, t: GP.score(x, t),
        lambda x, t: 0.5 * GP.score(x, t),
        lambda x, t: 0 * x,
        gpdit.UnrolledScore(GP, steps=2),
    ):
        assert gpdit.score_error(score, GP, n=4) <= 1.5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sample": lambda n, seed: torch.zeros(n, 2, 6)}, r"law.sample\(n\) has shape"),
        ({"score": lambda x, t: x[..., :1]}, "score returned shape"),
        ({"shape": (12,)}, r"Give it \(N, d\)"),
    ],
)
def test_a_mistake_in_a_law_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        gpdit.score_error(GP.score, SimpleNamespace(**vars(bare(GP)) | changes))


class TwoModes:
    """Each mode is Gaussian and far from the other. The score is autograd's, the seeds SciPy's."""

    shape, centres = (1, 2), torch.tensor([[0.0, 0.0], [40.0, 0.0]]).double()

    def sample(self, n, seed=None):
        rng = np.random.RandomState(seed)
        return (self.centres.numpy()[(rng.rand(n) < 0.1) * 1] + rng.randn(n, 2))[:, None]

    def score(self, x, t):
        x = x.detach().requires_grad_()
        distances = (x - alpha(t).view(-1, 1, 1) * self.centres).square().sum(dim=2)
        density = (torch.tensor([0.9, 0.1]).log() - distances / 2).logsumexp(dim=1)
        return torch.autograd.grad(density.sum(), x)[0]


def test_a_law_with_two_modes_is_measured_and_never_taken_for_one_of_them():
    law = TwoModes()
    assert gpdit.score_error(lambda x, t: 1.1 * law.score(x, t), law) == pytest.approx(0.01)
    with pytest.raises(ValueError, match="only if it is Gaussian"):
        gpdit.score_error(in_units([0, 0], [0.5, 0.1]), law)


def test_a_subclass_of_a_process_is_measured_by_its_own_methods():
    class Shifted(gpdit.GaussianProcess):
        def sample(self, n, seed=None):
            return super().sample(n, seed) + 3

        def score(self, x, t):
            return super().score(x - 3 * alpha(t).view(-1, 1, 1), t)

    centred = standard_process(4, 1)
    exact = gpdit.with_units(centred.score, Normalisation([3], [1]))
    assert gpdit.score_error(exact, Shifted(centred.kernel, 4)) < 1e-12
