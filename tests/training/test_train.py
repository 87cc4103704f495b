import sys

import numpy as np
import pytest
import torch

import gpdit
from gpdit.evaluation import covariance_error
from gpdit.process import standard_process
from gpdit.training import Recipe
from gpdit.training.checks import clearly_worse
from gpdit.training.muon import orthogonalise

GP, SMALL = standard_process(), standard_process(6, 2)
DATA = SMALL.sample(40, seed=0)


@pytest.mark.parametrize(
    ("gp", "n", "target"),
    [(GP, 10_000, 0.002), (GP, 256, 0.02), (standard_process(nu=2, ell=16), 256, 0.02)],
)
def test_defaults_reach_their_target(gp, n, target):
    assert gpdit.score_error(gpdit.train(gp.sample(n, seed=0), seed=0), gp) <= target


def test_scores_are_standardised_and_samples_are_in_the_users_units():
    scales = np.array([0.01, 100.0])
    mean = (np.linspace(-1, 1, 16)[:, None] + [1e8, -3]) * scales
    spatial_cov = SMALL.spatial_cov.numpy() * np.outer(scales, scales)
    gp = gpdit.GaussianProcess(GP.kernel, 16, spatial_cov, mean)
    model = gpdit.train(gp.sample(1000, seed=0), seed=0)
    assert gpdit.score_error(model, gp) < 0.01
    samples = (model.sample(2000, seed=0, steps=30, method="ode") - gp.mean).numpy() / scales
    assert abs(samples.mean(axis=0)).max() < 0.2
    assert covariance_error(samples, standard_process(16, 2)) < 0.15


def test_held_out_loss_stops_memorisation():
    data, seen = standard_process(8, 4).sample(24, seed=0), {}

    def monitor(step, model):
        seen[step] = model(data, 0.1)

    stopped = gpdit.train(data, steps=600, seed=0, monitor=monitor)
    finished = gpdit.train(data, steps=600, seed=0, recipe=Recipe(early_stopping=False))
    history = stopped.history
    assert history.steps[-1] < finished.history.chosen_step == 600
    assert history.steps[np.argmin(history.held_out_loss)] <= history.chosen_step
    assert history.steps[-1] >= 2 * history.chosen_step
    assert torch.equal(stopped(data, 0.1), seen[history.chosen_step])
    errors = [gpdit.score_error(m, standard_process(8, 4)) for m in (stopped, finished)]
    assert errors[1] > 5 * errors[0]


@pytest.mark.parametrize(
    ("excess", "worse"),
    [([3.0, -1.0], False), ([3.0, 0.1], True), ([0.0, 0.0], False), ([1e-6], True), ([-1], False)],
)
def test_a_later_check_loses_only_by_more_than_a_standard_error(excess, worse):
    reference = torch.arange(len(excess)) * 100.0
    assert clearly_worse(reference + torch.tensor(excess), reference) == worse


def test_a_seed_fixes_the_model_and_the_data_is_left_alone():
    data = DATA.clone()
    first, second, third = (
        gpdit.train(data, steps=10, seed=seed, device="cpu")(DATA, 1.0) for seed in (1, 1, 2)
    )
    assert torch.equal(first, second)
    assert not torch.equal(first, third)
    assert torch.equal(data, DATA)


def test_the_smallest_run_works_even_under_no_grad():
    with torch.no_grad():
        model = gpdit.train([[[0]], [[3]]], steps=1, standardise=False)
    assert model.sample(3).shape == (3, 1, 1)
    assert model.normalisation.scale.tolist() == [1]


@pytest.mark.parametrize("terminal", [False, True])
def test_a_progress_bar_shows_in_a_terminal_and_not_in_a_log(capsys, monkeypatch, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    gpdit.train(DATA, steps=1)
    assert ("training" in capsys.readouterr().err) == terminal


def test_orthogonalise_keeps_singular_vectors_and_evens_singular_values():
    matrices = torch.randn(3, 4, 9, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    core = left.mT @ orthogonalise(matrices) @ right.mT
    assert (core * (1 - torch.eye(4))).abs().max() < 1e-4
    assert (core.diagonal(dim1=1, dim2=2) - 1).abs().max() < 0.35


def with_value(index, value):
    data = DATA.clone()
    data[index] = value
    return data


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": with_value((3, 2, 1), np.nan)}, r"data holds NaN.*\(3, 2, 1\).*Remove"),
        ({"data": with_value((..., 1), 0.1)}, "constant in channel 1.*Drop"),
        ({"data": DATA[:, :, 0]}, r"data\[\.\.\., None\]"),
        ({"data": DATA[:1]}, "at least 2"),
        ({"data": DATA * 1e30, "standardise": False}, "Keep standardise=True"),
        ({"architecture": "rnn"}, "'rnn' is unknown.*'dit'"),
        ({"steps": 0}, "steps=0"),
        ({"device": "cuda:99"}, "not available"),
    ],
)
def test_bad_calls_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        gpdit.train(**{"data": DATA} | arguments)


def test_a_model_refuses_time_zero_and_another_process():
    model = gpdit.train(DATA, steps=1)
    with pytest.raises(ValueError, match="t > 0"):
        model(DATA, 0)
    with pytest.raises(ValueError, match=r"trained on \(6, 2\)"):
        gpdit.score_error(model, GP)


@pytest.mark.gpu
def test_training_takes_cuda_and_loads_on_the_cpu(tmp_path):
    model = gpdit.train(DATA, steps=50, seed=0, out=tmp_path)
    assert next(model.parameters()).is_cuda
    assert model.sample(2).shape == (2, 6, 2)
    expected = model(DATA, 1.0)
    torch.testing.assert_close(gpdit.load(tmp_path)(DATA, 1.0), expected, rtol=1e-4, atol=1e-4)
