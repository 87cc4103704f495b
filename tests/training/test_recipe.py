"""The weighting, the length of a run, the Gaussian start and the user's bounds."""

import numpy as np
import pytest
import torch
from scipy import integrate

import gpdit
from gpdit.diffusion import add_noise, alpha, sigma
from gpdit.diffusion.schedule import HORIZON, T0, denoising_loss, gaussian_v, training_times
from gpdit.evaluation import SampleCovarianceScore
from gpdit.experiments import NetworkTrial, named_process
from gpdit.training import FIRST_RECIPE, Recipe

GP = named_process("slow", 8, 2)
DATA = GP.sample(400, 0) * torch.tensor([50.0, 0.01]) + torch.tensor([1000.0, -3.0])
QUICK = {"steps": 20, "seed": 0, "progress": False, "device": "cpu"}


@pytest.mark.parametrize("variance", [0.04, 1.0, 100.0])
@pytest.mark.parametrize(
    ("weighting", "w"), [("dt", lambda t: 1), ("sigma", lambda t: sigma(t) / t)]
)
def test_a_wrong_variance_costs_the_weighted_integral_of_the_score_error(variance, weighting, w):
    t = training_times((torch.arange(2000, dtype=torch.float64) + 0.5) / 2000)[:, None]
    # These four points have the first two moments of independent Gaussians.
    clean, z = variance**0.5 * torch.tensor([1, 1, -1, -1]), torch.tensor([1.0, -1, 1, -1])
    x, zero = alpha(t) * clean + sigma(t) * z, torch.tensor(0.0)
    right, wrong = (
        denoising_loss(gaussian_v(x, zero, torch.tensor(c), t), x, z, t, weighting).mean()
        for c in (variance, 2 * variance)
    )

    def error(t):
        a, guess = (np.exp(-t) * c - np.expm1(-t) for c in (variance, 2 * variance))
        return w(t) * (a / guess - 1) ** 2 / a

    expected = integrate.quad(error, T0, HORIZON, points=[0.1, 1])[0] / np.log(HORIZON / T0)
    assert (wrong - right).item() == pytest.approx(expected, rel=1e-3)


def test_the_default_run_grows_with_the_data_and_the_first_recipes_does_not():
    frames = [10**2, 10**4, 10**6]
    assert [Recipe().usual_steps(f) for f in frames] == [100, 500, 31_250]
    assert [Recipe(**FIRST_RECIPE).usual_steps(f) for f in frames] == [100, 500, 3000]


def test_few_long_sequences_are_held_out():
    assert [Recipe().held_out_count(8192, length) for length in (4, 32, 1024)] == [820, 256, 64]
    assert Recipe(**FIRST_RECIPE).held_out_count(8192, 1024) == 820


def test_haste_helps_a_short_run_and_can_leave_a_chosen_rate_alone():
    def run(**settings):
        return gpdit.train(DATA, recipe=Recipe(checks=1, **settings), **QUICK | {"steps": 60})

    hasty, slow = (run(haste=haste).history.chosen_loss for haste in (True, False))
    assert hasty < slow
    first, second = (run(learning_rate=0.02, **{k: False}) for k in ("haste", "haste_at_any_rate"))
    assert first.history.held_out_loss == second.history.held_out_loss


def test_nearly_equal_rates_give_nearly_equal_short_runs():
    recipes = (Recipe(checks=2, learning_rate=rate) for rate in (0.00999, 0.01, 0.01001))
    lower, usual, higher = (gpdit.train(DATA, recipe=r, **QUICK).history for r in recipes)
    for near in (lower, higher):
        assert near.held_out_loss == pytest.approx(usual.held_out_loss, rel=2e-3)


@pytest.mark.parametrize("steps", [10, 100, 400, 800])
def test_no_rate_is_raised_past_that_of_a_default_run(steps):
    rates = np.geomspace(1e-4, 1, 400)
    boosts = np.array([Recipe(learning_rate=rate).hurry(steps, 3.0) for rate in rates])
    usual = Recipe().hurry(steps, 3.0)
    assert usual == min(3.0, (800 / steps) ** 0.5)
    assert (boosts[rates < 0.01] == usual).all() and (boosts[rates > 0.03] == 1).all()
    assert np.abs(np.diff(np.log(boosts))).max() < 1.01 * np.log(rates[1] / rates[0])
    for power in (1, 2):
        assert (rates * boosts**power <= np.maximum(rates, 0.01 * usual**power) + 1e-12).all()


@pytest.mark.filterwarnings("ignore:Training did not lower")
def test_fine_tuning_and_the_studies_take_their_rate_as_it_is():
    start = gpdit.train(DATA, recipe=Recipe(checks=1), **QUICK)
    recipes = [None, Recipe(learning_rate=0.003), Recipe(learning_rate=0.003, haste=False)]
    runs = [gpdit.train(DATA, start=start, recipe=r, **QUICK | {"steps": 3}) for r in recipes]
    assert len({tuple(run.history.held_out_loss) for run in runs}) == 1
    boosts = [NetworkTrial(learning_rate=r).recipe().hurry(200, 3.0) for r in (0.003, 0.01, 0.03)]
    assert boosts == [1, 2, 1]


def test_an_unknown_weighting_is_refused():
    with pytest.raises(ValueError, match=r"weighting.*dt"):
        Recipe(weighting="snr")


@pytest.mark.filterwarnings("ignore:Training did not lower")
@pytest.mark.parametrize("standardise", [True, False])
def test_a_gaussian_start_is_the_sample_covariances_score_and_is_saved(standardise, tmp_path):
    data = DATA if standardise else GP.sample(400, 0) + 0.5
    settings = {"options": {"gaussian_start": True}, "snapshots": [0], "held_out": data[:9] * 1}
    model = gpdit.train(data, standardise=standardise, out=tmp_path, **settings, **QUICK)
    seen = model.normalisation.standardise(data)
    exact, loaded = SampleCovarianceScore(seen), gpdit.load(tmp_path)
    for t in (0.01, 1.0, 8.0):
        x = add_noise(seen[:8], t, seed=0)
        assert loaded.at_step(0)(x, t).dist(exact(x, t)) < 0.005 * exact(x, t).norm()
        assert torch.equal(loaded(x, t), model(x, t))


@pytest.mark.filterwarnings("ignore:Training did not lower")
def test_a_gaussian_start_names_its_limits():
    options = {"gaussian_start": True}
    with pytest.warns(UserWarning, match="needs about 64 of them, and there are 27"):
        gpdit.train(DATA[:30], options=options, **QUICK)
    with pytest.raises(ValueError, match="up to 2,048 values"):
        gpdit.train(DATA[:300].view(2, -1, 2), options=options, **QUICK)


def test_samples_keep_to_given_bounds_after_loading(tmp_path):
    data = DATA.clone()
    data[..., 0] = 1000 + (data[..., 0] - 1000).abs()
    most = data[..., 1].max().item()
    bounds = {"high": (1000, None), 1: (-np.inf, most)}
    gpdit.train(data, out=tmp_path, columns=["high", "low"], bounds=bounds, **QUICK)
    model = gpdit.load(tmp_path)
    assert (model.bounds.low, model.bounds.high) == ([1000, None], [None, most])
    assert model.sample(200, seed=0)[..., 0].min() == 1000
    with pytest.raises(ValueError, match="that run had bounds"):
        gpdit.train(data, out=tmp_path, columns=["high", "low"], resume=True, **QUICK)


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ({0: (1000, None)}, "past its bound of 1000"),
        ({1: (None, -3)}, "past its bound of -3"),
        ({"rain": (0, None)}, "Pass columns too"),
        ({2: (0, None)}, "channel of bounds=2"),
        ({0: (np.nan, None)}, "a bound of 0"),
        ({0: 0}, "dict of pairs"),
        ((0, None), "dict of pairs"),
    ],
)
def test_bad_bounds_are_named(bounds, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gpdit.train(DATA, bounds=bounds, **QUICK)
