"""What will run on a GPU, on its stand-in. tests/test_devices.py starts these in a new process."""

import numpy as np
import pytest
import torch
from stand_in.device import DEVICE, NAME, waits

import gpdit
from gpdit import probes, tasks
from gpdit.experiments import runner
from gpdit.experiments.stamp_problems import stamped_process
from gpdit.models import ARCHITECTURES
from gpdit.process import standard_process
from gpdit.training import Recipe, TrainingInterrupted
from gpdit.training.resuming import Checkpoint

GP = standard_process(8, 4)
DATA = GP.sample(200, seed=0)
FIELD = gpdit.FieldProcess(length=3, grid=(4, 14), wind=(0, 0.5))
CLIPS = FIELD.sample(16, seed=0).index_fill(3, torch.tensor(0), torch.nan)
QUICK = {"steps": 6, "seed": 0, "progress": False, "recipe": Recipe(checks=3, batch_size=4)}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """One trained DiT, on the stand-in and on the CPU."""
    folder = tmp_path_factory.mktemp("model")
    return gpdit.train(DATA, device=NAME, out=folder, **QUICK), gpdit.load(folder, "cpu")


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x @ torch.ones(2, 2),
        lambda x: torch.nn.Linear(2, 2)(x),
        lambda x: torch.randn(2, generator=torch.Generator(), device=DEVICE),
        lambda x: x.numpy(),
    ],
)
def test_the_stand_in_refuses_what_a_gpu_does(mistake):
    with pytest.raises((RuntimeError, TypeError), match=NAME):
        mistake(torch.ones(2, 2, device=DEVICE))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_architecture_trains_samples_and_opens_on_the_cpu(architecture, tmp_path):
    model = gpdit.train(DATA, architecture, device=NAME, out=tmp_path, **QUICK)
    assert model.first_weight.device == DEVICE
    assert model.sample(2, seed=0, steps=50, denoise=True).is_cpu
    opened = gpdit.load(tmp_path, "cpu")
    torch.testing.assert_close(opened(DATA, 0.5), model(DATA, 0.5), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"options": {"window": 3, "ends": 1, "gaussian_start": True}},
        {"context": DATA[:, :1, :1] > 0},
        {"data": DATA.where(DATA < 1.5, torch.nan), "gaps": True},
        {"options": {"gate": True}},
        {"architecture": "unet"},
        {"architecture": "video-unet"},
        {"data": CLIPS, "context": CLIPS > 0, "options": {"window": 2}},
        {"data": CLIPS, "architecture": "video-unet"},
    ],
    ids=[
        "plain",
        "options",
        "context",
        "gaps",
        "gate",
        "unet",
        "video-unet",
        "spacetime",
        "unet on clips",
    ],
)
def test_more_steps_make_the_host_wait_no_more_often(changes):
    counts = []
    for steps in (3, 9):
        waits.clear()
        run = {"data": DATA, **QUICK, "steps": steps, "recipe": Recipe(checks=1, batch_size=4)}
        gpdit.train(**run | changes, device=NAME)
        counts.append(len(waits))
    assert counts[0] == counts[1] > 0


@pytest.mark.parametrize("method", ["sde", "dpm", "ode", "adams"])
def test_more_steps_of_a_sampler_make_it_wait_no_more_often(pair, method):
    counts = []
    for steps in (4, 8):
        waits.clear()
        pair[0].sample(2, seed=0, steps=steps, method=method)
        counts.append(len(waits))
    assert counts[0] == counts[1] > 0


@pytest.mark.parametrize(
    "probe",
    [
        lambda model: probes.attention_maps(model, DATA[:8], 0.5),
        lambda model: probes.value_products(model, 0.5),
        lambda model: probes.mean_jacobian(model, DATA[:4], 0.5),
        lambda model: probes.block_tokens(model, DATA[:4], 0.5),
        lambda model: gpdit.score_error(model, GP, n=4),
    ],
)
def test_a_probe_finds_what_it_does_on_the_cpu(pair, probe):
    torch.testing.assert_close(*map(probe, pair), rtol=1e-4, atol=1e-5)


def test_a_gated_network_samples_its_regimes_and_opens_on_the_cpu(tmp_path):
    model = gpdit.train(CLIPS, options={"gate": True}, device=NAME, out=tmp_path, **QUICK)
    assert model.sample(2, seed=0, steps=20, denoise=True).is_cpu
    opened = gpdit.load(tmp_path, "cpu")
    torch.testing.assert_close(opened(CLIPS, 0.5), model(CLIPS, 0.5), rtol=1e-4, atol=1e-5)


def test_guidance_keeps_what_is_observed(pair):
    known = torch.arange(8) % 2 == 0
    posterior = tasks.impute(pair[0], DATA[:2], known, draws=3, steps=3, seed=0)
    torch.testing.assert_close(posterior.mean[:, known], DATA[:2, known])


def test_surgery_on_a_network_of_time_stamps():
    gp = stamped_process("smooth", 32, length=8, seed=0)
    run = QUICK | {"context": gp.context, "options": {"depth": 2}}
    model = gpdit.train(gp.sample(seed=0), "kernel", device=NAME, **run)
    for changed in (
        probes.rearranged(model, [1, 0]),
        probes.at_length(model, 8),
        probes.scrambled(model),
    ):
        assert changed.first_weight.device == DEVICE
        assert changed.given(gp.context)(gp.sample(seed=1), 0.5).isfinite().all()


def test_a_filler_gives_what_it_does_on_the_cpu(tmp_path):
    record = standard_process(400, 2).sample(1, seed=0)[0].numpy()
    gappy = np.where(np.random.default_rng(0).random(record.shape) < 0.1, np.nan, record)
    gpdit.fill(gappy, steps=4, draws=9, seed=0, device=NAME).model.save(tmp_path)
    both = (gpdit.fill(gappy, model=tmp_path, draws=9, seed=0, device=d) for d in ("cpu", NAME))
    np.testing.assert_allclose(*(filled.values for filled in both), rtol=1e-3, atol=1e-5)


KINDS = {
    type(trial).__name__: trial
    for study in runner.EXPERIMENTS.values()
    for trial in study("smoke")[::-1]
    if getattr(trial, "estimator", "dit") == "dit"
}


@pytest.mark.parametrize("trial", KINDS.values(), ids=KINDS)
def test_the_smallest_trial_of_each_kind_runs(trial, tmp_path):
    (run,) = runner.run_trials([trial], tmp_path, NAME, progress=False)
    assert run["device"] == NAME
    assert np.isfinite(list(run.measured.values())).all()


def interrupted(folder, device):
    def stop(step, _):
        if step == 4:
            raise KeyboardInterrupt

    with pytest.raises(TrainingInterrupted) as info:
        gpdit.train(DATA, device=device, out=folder, monitor=stop, **QUICK)
    return info.value.model


@pytest.mark.parametrize(("first", "then"), [(NAME, "cpu"), ("cpu", NAME)])
def test_a_run_resumes_on_another_device_with_the_same_held_out_data(tmp_path, first, then):
    begun = interrupted(tmp_path, first)
    # With no step of any size, the next check must repeat the last.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gpdit.training.optimiser.Optimiser.step", lambda *_: None)
        model = gpdit.train(DATA, device=then, out=tmp_path, resume=True, **QUICK)
    assert model.history.steps == [0, 2, 4, 6]
    assert model.history.settings["device"] == then
    assert model.history.held_out_loss[-1] == pytest.approx(begun.history.held_out_loss[-1])


def test_a_run_that_resumes_on_its_device_equals_an_unbroken_one(pair, tmp_path):
    interrupted(tmp_path, NAME)
    model = gpdit.train(DATA, device=NAME, out=tmp_path, resume=True, **QUICK)
    assert torch.equal(model(DATA, 0.5), pair[0](DATA, 0.5))


def test_a_run_whose_held_out_data_was_drawn_on_its_device_stays_there(tmp_path):
    interrupted(tmp_path, NAME)
    checkpoint = Checkpoint.load(tmp_path)
    del checkpoint.run["split_device"]
    checkpoint.save(tmp_path)
    with pytest.raises(ValueError, match=f"split_device='{NAME}', not 'cpu'"):
        gpdit.train(DATA, device="cpu", out=tmp_path, resume=True, **QUICK)
    model = gpdit.train(DATA, device=NAME, out=tmp_path, resume=True, **QUICK)
    assert model.history.steps[-1] == 6


def test_fields_stay_on_the_device():
    x = FIELD.sample(2, seed=0)
    model = gpdit.train(CLIPS, device=NAME, **QUICK)
    built = gpdit.construct_transformer(FIELD, steps=2).to(NAME)
    for score in (model, built):
        assert score(x.to(NAME), 0.5).device == DEVICE
    assert torch.equal(model.sample(2, seed=0, steps=30).isnan(), CLIPS[:2].isnan())
    assert gpdit.probes.attention_maps(model, CLIPS[:2], 0.5).is_cpu
