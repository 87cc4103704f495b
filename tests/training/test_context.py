"""Networks that are told something besides x and t."""

import numpy as np
import pytest
import torch

import gpdit
from gpdit import probes, tasks
from gpdit.models import ARCHITECTURES
from gpdit.training import Recipe, TrainingInterrupted, model

from own_network import Awkward

# Each frame's mean follows that frame's context, which is in large units of its own.
SPATIAL, SLOPES = [[4.0, 0.3], [0.3, 0.04]], torch.tensor([0.04, -0.004])
CONTEXT = 1000 + 100 * torch.from_numpy(np.random.default_rng(0).normal(size=(2000, 6, 1)))
DATA = gpdit.GaussianProcess(gpdit.Matern(), 6, SPATIAL).sample(2000, seed=0) + SLOPES * CONTEXT
RUN = {"steps": 12, "seed": 0, "device": "cpu", "recipe": Recipe(checks=3, batch_size=8)}
X = DATA[:5] - DATA.mean((0, 1))


@pytest.fixture(scope="module")
def told():
    return gpdit.train(DATA, context=CONTEXT, **RUN)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_network_learns_a_mean_that_follows_its_context(architecture):
    options = {"video-unet": {"width": 8}}.get(architecture)
    run = {"seed": 0, "recipe": Recipe(checks=2, batch_size=32), "options": options}
    trained = gpdit.train(DATA, architecture, 300, context=CONTEXT, **run)
    drawn = trained.sample(300, seed=0, steps=20, method="adams", context=CONTEXT[:300])
    # With the context ignored, this spread would be three times as large.
    left = (drawn - SLOPES * CONTEXT[:300]) / torch.tensor([2, 0.2])
    assert left.square().mean().sqrt() == pytest.approx(1, abs=0.2)
    if architecture == "unrolled":
        found = trained.given(CONTEXT[0]).learned_process().mean
        assert ((found - SLOPES * CONTEXT[0]) / torch.tensor([2, 0.2])).abs().max() < 0.3


@pytest.mark.parametrize("architecture", [*ARCHITECTURES, Awkward])
def test_a_context_goes_through_checks_checkpoints_and_folders(architecture, tmp_path):
    def stop(step, model):
        if step == 4:
            raise KeyboardInterrupt

    run = RUN | {"data": DATA[:99], "context": CONTEXT[:99], "architecture": architecture}
    run |= {"held_out": DATA[-50:], "held_out_context": CONTEXT[-50:], "snapshots": [12]}
    with pytest.raises(TrainingInterrupted):
        gpdit.train(**run, out=tmp_path, monitor=stop)
    with pytest.raises(ValueError, match="another context"):
        gpdit.train(**run | {"held_out_context": CONTEXT[:50]}, out=tmp_path, resume=True)
    gpdit.train(**run, out=tmp_path, resume=True)
    loaded, whole = gpdit.load(tmp_path, architecture=architecture), gpdit.train(**run)
    assert loaded.history == whole.history
    scores = [m.given(CONTEXT[:5]).at_step(12)(X, 0.3) for m in (loaded, whole)]
    assert torch.equal(*scores)
    other = gpdit.train(**run | {"held_out_context": CONTEXT[:50]}).history
    assert other.training_loss == whole.history.training_loss
    assert other.held_out_loss != whole.history.held_out_loss


def test_each_sequence_gets_its_own_row_across_passes(told, monkeypatch):
    monkeypatch.setattr(model, "FRAMES_A_PASS", 12)
    apart = torch.cat([told.given(CONTEXT[k])(X[k : k + 1], 0.3) for k in range(5)])
    torch.testing.assert_close(told.given(CONTEXT[:5])(X, 0.3), apart, rtol=1e-4, atol=1e-4)
    assert not torch.allclose(told.given(CONTEXT[:1])(X, 0.3), apart, atol=1e-3)


def test_a_given_model_is_an_ordinary_score(told):
    score = told.given(CONTEXT[:1])
    assert probes.attention_maps(score, DATA[:3], 1.0).shape == (3, 2, 4, 6, 6)
    assert probes.value_products(score, 1.0).shape == (2, 4, 2, 2)
    assert probes.jacobian_probe(score, DATA[:1]).spatial_cov[0, 0] > 4
    filled = tasks.impute(score, DATA[:2], np.arange(6) < 3, seed=0).mean
    assert filled[..., 0].mean() == pytest.approx(40, abs=8)


def test_a_missing_or_unfit_context_is_named(told):
    for call, message in [
        (lambda: told(X, 1.0), r"needs a context of shape \(n, 6, 1\).*given"),
        (lambda: told.sample(2), "needs a context"),
        (lambda: told.sample(2, context=CONTEXT[:3]), "3 rows for 2 sequences"),
        (lambda: told.given(DATA), r"must be \(n, 6, 1\)"),
        (lambda: told.given(CONTEXT * np.nan), "context holds NaN"),
        (lambda: gpdit.pretrained("standard").given(CONTEXT), "trained with no context"),
        (lambda: gpdit.train(DATA, context=CONTEXT[:9]), "9 rows for 2,000 sequences"),
        (lambda: gpdit.train(DATA, context=CONTEXT[:, 0]), r"may be \(n, 1, k\)"),
        (lambda: gpdit.train(DATA, context=CONTEXT, held_out=X), "held_out_context"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_stamps_that_float32_would_merge_are_warned_of(told):
    with pytest.warns(UserWarning, match="Subtract an origin"):
        told.given(1.7e9 + 10 * np.arange(6.0)[:, None])
