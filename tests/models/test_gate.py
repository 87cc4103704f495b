"""The moment gate: its statistics, the test that turns it on, and what it buys."""

import copy

import numpy as np
import pytest
import torch

import gpdit
from gpdit.cli import main
from gpdit.data import named_mixture
from gpdit.diffusion import Normalisation, add_noise
from gpdit.experiments import named_process
from gpdit.frames import Frame, flattened
from gpdit.models.gate import LocalMoments, is_overdispersed
from gpdit.probes import implied_posterior, posterior_read_out

KERNELS = named_mixture("six-kernels", 24)


def overdispersed(data):
    flat, frame = flattened("data", data)
    return is_overdispersed(flat, frame, Normalisation.fit(flat, frame))


def quickly(data, **keywords):
    return gpdit.train(data, **{"steps": 10, "seed": 0, "progress": False} | keywords)


@pytest.mark.parametrize("name", ["standard", "long", "smooth", "echo"])
def test_one_gaussian_is_not_overdispersed(name):
    law = named_process(name, 32, 2)
    assert not any(overdispersed(law.sample(n, seed)) for n in (256, 999) for seed in range(6))


def test_nor_is_one_with_a_varying_mean_or_a_wind():
    mean = 20 * torch.arange(16.0).sin()[:, None]
    assert not overdispersed(gpdit.GaussianProcess(gpdit.Matern(), 16, mean=mean).sample(2000, 0))
    assert not overdispersed(gpdit.FieldProcess(wind=(0, 1.5), mean=280).sample(512, 0))


@pytest.mark.parametrize("name", ["two-rhythms", "sensors", "eight-winds", "skies"])
def test_a_mixture_is(name):
    assert overdispersed(named_mixture(name).sample(1024, 0))


def test_the_statistics_tell_eight_winds_apart_before_any_training():
    law = named_mixture("eight-winds")
    moments = LocalMoments.of(law.sample(1024, 0).flatten(2), law.frame)
    x, labels = law.labelled_sample(400, 1)
    found = moments(add_noise(x, 0.1, 0).flatten(2).float(), torch.full((400,), 0.1))
    centres = torch.stack([found[:200][labels[:200] == k].mean(dim=0) for k in range(8)])
    assert (torch.cdist(found, centres).argmin(dim=1) == labels)[200:].double().mean() > 0.97


@pytest.mark.parametrize(
    ("length", "frame"),
    [(1, Frame((1,))), (3, Frame((40,))), (5000, Frame((1,))), (2, Frame((3, 2, 5), (0, 7)))],
)
def test_the_statistics_are_finite_for_any_shape_and_time(length, frame):
    data = torch.randn(3, length, frame.size, generator=torch.Generator().manual_seed(0))
    assert LocalMoments.of(data, frame)(data, torch.tensor([1e-6, 1, 200])).isfinite().all()


def test_train_chooses_the_gate_and_the_user_can_overrule_it():
    mixed, single = KERNELS.sample(512, 0), KERNELS.laws[0].sample(512, 0)
    gated = quickly(mixed)
    assert (gated.options["gate"], gated.sampler) == (True, "dpm")
    assert not quickly(mixed, options={"gate": False}).options["gate"]
    assert quickly(mixed, options={"window": 3}).network.reach == 4
    assert not quickly(mixed, options={"gaussian_start": True}).options["gate"]
    assert quickly(single, options={"gate": True}).options["gate"]
    chosen, plain = quickly(single), quickly(single, options={"gate": False})
    assert torch.equal(chosen(single, 0.1), plain(single, 0.1))
    assert chosen.sampler == "sde"


@pytest.mark.parametrize("law", [KERNELS, named_mixture("skies", 2, (4, 6))], ids=["dit", "video"])
def test_a_gated_model_is_saved_whole_and_its_run_is_resumed(law, tmp_path):
    data = law.sample(1024, 0)
    model = quickly(data, out=tmp_path)
    assert model.options["gate"]
    for again in (gpdit.load(tmp_path), quickly(data, out=tmp_path, resume=True)):
        assert torch.equal(again(data[:4], 0.3), model(data[:4], 0.3))


def test_the_command_line_can_ask_for_a_gate(tmp_path):
    table, out = tmp_path / "readings.csv", tmp_path / "model"
    np.savetxt(table, KERNELS.sample(20, 0).flatten().numpy(), header="level", comments="")
    flags = ["--length", "8", "--steps", "20", "--seed", "0", "--out", str(out), "--gate"]
    assert main(["train", str(table), *flags]) == 0
    assert gpdit.load(out).options["gate"]


def test_the_gate_leaves_the_plateau_sooner():
    data = KERNELS.sample(4096, 0)
    gated, plain = (quickly(data, steps=400, options={"gate": gate}) for gate in (True, False))
    assert gpdit.score_error(gated, KERNELS, n=64) < 0.75 * gpdit.score_error(plain, KERNELS, n=64)


@pytest.mark.parametrize("law", [named_mixture("sensors", 6), named_mixture("skies", 2, (4, 4))])
def test_the_exact_score_implies_the_exact_posterior(law):
    x = add_noise(law.sample(8, 0), 0.8, 0)
    torch.testing.assert_close(implied_posterior(law.score, law, x, 0.8), law.posterior(x, 0.8))
    assert implied_posterior(law.laws[1].score, law, x, 0.8)[:, 1].tolist() == pytest.approx(
        [1] * 8
    )


def test_the_probe_finds_the_wind_only_after_a_block_and_with_the_true_labels():
    model, law = gpdit.pretrained("winds"), named_mixture("eight-winds")
    found = posterior_read_out(model, law, 0.5, n=256)
    assert found[0] < 0.1 < 0.6 < found[-1]
    assert posterior_read_out(model, law, 0.5, n=128, shuffled=True).max() < 0.1


def test_regimes_are_drawn_in_the_proportions_of_the_latest_training():
    law = named_mixture("sensors", 24)
    data, labels = law.labelled_sample(1024, 0)
    first = quickly(data)
    for model, seen in (
        (first, data),
        (quickly(data[labels == 1], start=first), data[labels == 1]),
    ):
        gate = copy.deepcopy(model.network.gate)
        drawn = gate.draw(500, torch.Generator().manual_seed(0)).mean((0, 1))
        assert (drawn - gate.shares).abs().max() <= 1 / 500 + 1e-6
        found = gate.label(model.normalisation.standardise(seen).float()).mean((0, 1))
        assert (drawn - found).abs().max() < 0.03


def test_samples_keep_the_shares_of_a_lopsided_mixture():
    law = gpdit.Mixture([KERNELS.laws[k] for k in (1, 3, 4)], [0.7, 0.2, 0.1])
    data, labels = law.labelled_sample(4096, 0)
    model = quickly(data, steps=None)
    drawn = model.normalisation.standardise(model.sample(1000, 0, steps=40))
    shares = law.standardised(model.normalisation).posterior(drawn, 0.01).mean(dim=0)
    assert (shares / (labels.bincount() / len(labels)) - 1).abs().max() < 0.1
    assert gpdit.tasks.impute(model, data[:2], torch.arange(24) < 20, 2).mean.isfinite().all()
