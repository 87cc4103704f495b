"""Weights kept during training, and the models that ship with the package."""

import copy

import pytest
import torch

import gpdit
from gpdit.experiments import named_process, recorded
from gpdit.experiments.studies.departures import DepartureTrial
from gpdit.process import standard_process
from gpdit.training.pretrained import CHECKPOINTS

DATA = standard_process(6, 2).sample(64, seed=0)
SETTINGS = {"steps": 8, "seed": 0, "device": "cpu", "progress": False}
SHIPPED = {
    run["checkpoint"]: run
    for experiment in ("probes", "equal-size")
    for run in recorded(experiment)
    if run["checkpoint"]
}
DEPARTURES = ("non-gaussian", "gplvm")
VIDEO = ("ball-autoencoder", "ball-dit", "ball-video-unet")  # See test_video.py.


@pytest.mark.parametrize("architecture", ["dit", "unet", "unrolled"])
def test_a_snapshot_is_the_model_at_that_step_and_survives_saving(tmp_path, architecture):
    seen = {}
    model = gpdit.train(
        DATA,
        architecture,
        out=tmp_path,
        snapshots=[5, 0, 2],
        monitor=lambda step, model: seen.update({step: copy.deepcopy(model)}),
        **SETTINGS,
    )
    loaded = gpdit.load(tmp_path)
    assert list(loaded.snapshots) == [0, 2, 5]
    for step in loaded.snapshots:
        assert torch.equal(loaded.at_step(step)(DATA, 0.3), seen[step](DATA, 0.3))
    assert not torch.equal(seen[2](DATA, 0.3), seen[5](DATA, 0.3))
    plain = gpdit.train(DATA, architecture, **SETTINGS)
    assert all(torch.equal(m(DATA, 0.3), plain(DATA, 0.3)) for m in (model, loaded))


def test_a_step_that_was_not_kept_is_named():
    with pytest.raises(ValueError, match="snapshots holds 9, but training takes 8"):
        gpdit.train(DATA, snapshots=[9], **SETTINGS)
    with pytest.raises(TypeError, match="snapshots=4 is not a list"):
        gpdit.train(DATA, snapshots=4, **SETTINGS)
    with pytest.raises(ValueError, match=r"step=3 is not among.*\[2\]"):
        gpdit.train(DATA, snapshots=[2], **SETTINGS).at_step(3)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_is_the_one_that_its_experiment_recorded(name):
    run = SHIPPED[name]
    gp = named_process(run["kernel"], run["length"], run["channels"])
    error = gpdit.score_error(gpdit.pretrained(name), gp, n=run["frames"] // run["length"])
    assert error == pytest.approx(run["score_error"], rel=1e-3)


@pytest.mark.parametrize("name", DEPARTURES)
def test_a_shipped_model_of_a_departure_has_its_recorded_error(name):
    (run,) = recorded("departures").where(checkpoint=name)
    measured = DepartureTrial(departure=name).measure({"dit": gpdit.pretrained(name)})
    assert measured["score_error:dit"] == pytest.approx(run["score_error:dit"], rel=1e-3)


def test_the_shipped_model_of_clouds_has_its_recorded_error():
    (run,), law = (
        recorded("field-defaults").where(checkpoint="clouds"),
        gpdit.FieldProcess(wind=(0, 1.5)),
    )
    error = gpdit.score_error(gpdit.pretrained("clouds"), law, n=run["samples"])
    assert error == pytest.approx(run["score_error"], rel=1e-3) and error < 0.012


def test_the_shipped_model_of_eight_winds_has_its_recorded_error():
    (run,) = recorded("mixtures").where(checkpoint="winds")
    law = gpdit.data.named_mixture(run["law"])
    error = gpdit.score_error(gpdit.pretrained("winds"), law, n=run["points"])
    assert error == pytest.approx(run["score_error"], rel=1e-3) and error < 0.09


WEATHER = ("weather", "weather-filler")


def test_the_shipped_weather_model_has_the_history_of_its_recorded_run():
    (run,), model = recorded("weather").where(checkpoint="weather"), gpdit.pretrained("weather")
    assert model.history.chosen_step == run["chosen_step"]
    assert model.history.settings["seed"] == run["seed"]
    assert model.shape[0] == run["length"]


def test_every_shipped_model_is_small_and_has_an_experiment_and_an_unknown_name_lists_them():
    folders = [path for path in CHECKPOINTS.iterdir() if not path.name.startswith("__")]
    names = {*SHIPPED, *DEPARTURES, *VIDEO, *WEATHER, "stamps", "clouds", "winds"}
    assert {folder.name for folder in folders} == names
    assert all(sum(path.stat().st_size for path in f.iterdir()) < 2e6 for f in folders)
    with pytest.raises(ValueError, match="'oscillating'"):
        gpdit.pretrained("../checkpoints/standard")
