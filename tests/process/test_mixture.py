"""`Mixture`, against SciPy's densities, autograd and dense solves."""

import numpy as np
import pytest
import torch
from scipy import special, stats

import gpdit
from gpdit.data import named_mixture
from gpdit.diffusion import Normalisation, add_noise
from gpdit.process import DenseGaussian
from gpdit.process.mixture import dense_covariance

LAWS = {
    "sensors": named_mixture("sensors", 5),
    "skies": named_mixture("skies", 2, (3, 4)),
    "dense": gpdit.Mixture(
        [DenseGaussian([[1, 0.5], [0.5, 2]], 2), DenseGaussian(0.3 * np.eye(2), 2, [[1], [2]])],
        [3, 1],
    ),
}
every_law = pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)


def process(ell=4.0, mean=0.0, variance=1.0, length=6):
    kernel, level = gpdit.PoweredExponential(1, ell), torch.full((length, 1), mean).double()
    return gpdit.GaussianProcess(kernel, length, [[variance]], level)


def log_joint(law, x, t):
    columns, a = [], np.exp(-t)
    for weight, part in zip(law.weights, law.laws, strict=True):
        covariance = dense_covariance(part)
        noised = a * covariance + (1 - a) * torch.eye(len(covariance)).double()
        normal = torch.distributions.MultivariateNormal(a**0.5 * part.mean.flatten(), noised)
        columns.append(weight.log() + normal.log_prob(x.flatten(1)))
    return torch.stack(columns, dim=1)


@every_law
@pytest.mark.parametrize("t", [0.01, 0.7, 5.0])
def test_the_score_is_the_gradient_of_the_log_density(law, t):
    x = add_noise(law.sample(9, 0), t, 0).requires_grad_()
    joint = log_joint(law, x, t)
    (gradient,) = torch.autograd.grad(joint.logsumexp(dim=1).sum(), x)
    torch.testing.assert_close(law.score(x, t), gradient)
    torch.testing.assert_close(law.posterior(x, t), joint.softmax(dim=1))
    torch.testing.assert_close(law.log_density(x, t), joint.logsumexp(dim=1))
    torch.testing.assert_close(law.score(x, torch.full((9,), t, dtype=torch.float64)), gradient)
    assert law.score(x.float(), t).dtype == torch.float32


@every_law
def test_samples_have_the_weights_and_the_moments(law):
    x, labels = law.labelled_sample(40_000, seed=1)
    assert torch.equal(x, law.sample(40_000, seed=1))
    assert (labels.bincount() / len(x) - law.weights).abs().max() < 0.01
    assert (x.mean(dim=0) - law.mean).abs().max() < 0.05
    assert x.flatten(1).T.cov().dist(law.covariance()) < 0.04 * law.covariance().norm()
    assert x[labels == 1].flatten(1).T.cov().allclose(dense_covariance(law.laws[1]), atol=0.2)


def test_laws_that_are_far_apart_keep_their_own_scores():
    law = gpdit.Mixture([process(mean=-1e6), process(mean=1e6, variance=1e-4), process()])
    x, labels = law.labelled_sample(30, 0)
    x = add_noise(x, 0.01, 0)
    own = torch.stack([part.score(x, 0.01) for part in law.laws])[labels, range(30)]
    torch.testing.assert_close(law.score(x, 0.01), own)
    assert torch.equal(law.posterior(x, 0.01).argmax(dim=1), labels)
    assert law.score(x + 1e9, 0.01).isfinite().all()


def test_laws_that_are_nearly_equal_keep_the_prior():
    law = gpdit.Mixture([process(), process(ell=4 + 1e-10)], [1, 4])
    x = law.sample(5, 0)
    torch.testing.assert_close(law.posterior(x, 0.1), law.weights.expand(5, 2))
    torch.testing.assert_close(law.score(x, 0.1), process().score(x, 0.1))


def test_a_law_of_weight_zero_has_no_effect():
    law = gpdit.Mixture([process(mean=9), process(), process(mean=5)], [0, 1, 0])
    x, labels = law.labelled_sample(500, 0)
    assert (labels == 1).all()
    torch.testing.assert_close(law.score(x + 5, 0.1), process().score(x + 5, 0.1))


def test_the_best_linear_score_is_that_of_the_mixtures_covariance():
    law, t = LAWS["dense"], 0.3
    x = add_noise(law.sample(200_000, 0), t, 0)
    features = torch.cat([x[..., 0], torch.ones(len(x), 1)], dim=1)
    fitted = features @ torch.linalg.lstsq(features, law.score(x, t)[..., 0]).solution
    assert fitted.dist(law.best_gaussian().score(x, t)[..., 0]) < 0.01 * fitted.norm()


@every_law
@pytest.mark.parametrize("noise", [None, 0.3])
def test_conditioning_agrees_with_bayes_rule(law, noise):
    x = law.sample(3, 2)
    seen = torch.rand(x.shape, generator=torch.Generator().manual_seed(1)) < 0.4
    seen.flatten(1)[:, 0], seen.flatten(1)[:, -1] = True, False
    found = law.condition(x.where(seen, torch.nan), draws=20_000, seed=0, noise=noise)
    assert torch.equal(found.draws[0][seen], x[seen])
    for k, (y, o) in enumerate(zip(x.flatten(1).numpy(), seen.flatten(1).numpy(), strict=True)):
        logits, means, squares = [], [], []
        for weight, part in zip(law.weights, law.laws, strict=True):
            c = dense_covariance(part).numpy() + (noise or 0) ** 2 * np.eye(len(y))
            m = part.mean.flatten().numpy()
            logits.append(weight.log() + stats.multivariate_normal.logpdf(y[o], m[o], c[o][:, o]))
            gains = np.linalg.solve(c[o][:, o], c[o]).T
            means.append(m + gains @ (y - m)[o])
            squares.append(means[-1] ** 2 + np.diag(c - gains @ c[o]))
        weights = special.softmax(logits)
        mean = weights @ np.array(means)
        std = np.sqrt((weights @ np.array(squares) - mean**2)[~o])
        assert found.weights[k].numpy() == pytest.approx(weights, abs=1e-8)
        assert found.mean[k].flatten().numpy() == pytest.approx(mean)
        assert found.std[k].flatten().numpy()[~o] == pytest.approx(std)
        drawn = found.draws[:, k].flatten(1).numpy()[:, ~o]
        assert (np.abs(drawn.mean(axis=0) - mean[~o]) < 0.04 * std).all()
        assert drawn.std(axis=0) == pytest.approx(std, rel=0.05)


def test_conditioning_warns_only_if_no_law_fits():
    law = gpdit.Mixture([process(mean=-1e4), process(mean=1e4)])
    x, labels = law.labelled_sample(8, 0)
    observed = torch.arange(6) < 3
    assert torch.equal(law.condition(x, observed, 2).weights.argmax(dim=1), labels)
    torch.testing.assert_close(law.condition(x, observed & False, 2).weights[0], law.weights)
    with pytest.warns(UserWarning, match="standard deviations"):
        law.condition(0 * x, observed, 2)


def test_standardising_keeps_the_posterior():
    law = LAWS["sensors"]
    x, units = law.sample(6, 0), Normalisation([10.0, -1.0], [2.0, 0.3])
    seen = law.standardised(units)
    torch.testing.assert_close(seen.posterior(units.standardise(x)), law.posterior(x))


def test_the_default_sampler_keeps_the_shares_that_the_first_order_one_spoils():
    six = named_mixture("six-kernels", 24).laws
    law = gpdit.Mixture([six[0], six[2], six[1]], [0.2, 0.5, 0.3])

    def worst(**method):
        drawn = gpdit.sample(law.score, (8000, *law.shape), seed=0, **method)
        return (law.posterior(drawn, 0.01).mean(dim=0) / law.weights - 1).abs().max()

    assert worst() < 0.06 < 0.1 < worst(method="sde")


def test_the_sampler_starts_late_enough_for_distant_means():
    law = gpdit.Mixture([process(mean=-30), process(mean=30)], [0.2, 0.8])
    drawn = gpdit.sample(law.score, (4000, *law.shape), seed=0)
    assert (drawn.mean((1, 2)) < 0).double().mean() == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([],), ValueError, "lists no law"),
        ((process(),), ValueError, "lists no law"),
        (([process(), "gp"],), TypeError, r"laws\[1\] is a str"),
        (([process(), process(length=7)],), ValueError, "one shape"),
        (([process()] * 2, [1]), ValueError, "does not suit 2 laws"),
        (([process()] * 2, [1, -1]), ValueError, "none negative"),
        (([process()] * 2, [0, 0]), ValueError, "not all zero"),
        (([process()] * 2, [1, np.nan]), ValueError, "weights"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        gpdit.Mixture(*arguments)
