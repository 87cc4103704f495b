"""A network that the package has never seen, and going on from a model."""

import json

import numpy as np
import pytest
import torch
from torch import nn

import gpdit
from gpdit.models import DiT, Network
from gpdit.process import standard_process
from gpdit.training import Recipe, TrainingInterrupted

from own_network import Awkward

GP = gpdit.GaussianProcess(gpdit.Matern(), 6, [[100, 3], [3, 0.25]], np.full((6, 2), [1013, -4]))
DATA, X = GP.sample(600, seed=0), standard_process(6, 2).sample(5, seed=1)
RUN = {"steps": 12, "seed": 0, "device": "cpu", "recipe": Recipe(checks=3, batch_size=8)}


def stop(step, model):
    if step == 4:
        raise KeyboardInterrupt


def test_it_resumes_saves_and_loads_bit_for_bit(tmp_path):
    run = RUN | {"architecture": Awkward, "snapshots": [0, 8], "options": {"gain": np.float32(2)}}
    state = torch.get_rng_state()
    whole = gpdit.train(DATA, **run)
    with pytest.raises(TrainingInterrupted):
        gpdit.train(DATA, **run, out=tmp_path, monitor=stop)
    models = [gpdit.train(DATA, **run, out=tmp_path, resume=True) for _ in range(2)]
    for model in [*models, gpdit.load(tmp_path, architecture=Awkward)]:
        assert torch.equal(model(X, 0.3), whole(X, 0.3))
        assert torch.equal(model.at_step(8)(X, 0.3), whole.at_step(8)(X, 0.3))
    assert torch.equal(torch.get_rng_state(), state)
    assert json.loads((tmp_path / "config.json").read_bytes())["options"] == {
        "width": 16,
        "gain": 2,
    }


def test_only_the_weights_with_a_gradient_move():
    model = gpdit.train(DATA, Awkward, **RUN, snapshots=[0, 12])
    first, last = model.snapshots.values()
    still = {name for name in first if torch.equal(first[name], last[name])}
    assert still == {"fixed", "unused.weight", "unused.bias"}


def test_loading_needs_the_class_and_imports_nothing(tmp_path):
    gpdit.train(DATA, Awkward, **RUN, out=tmp_path)
    with pytest.raises(ValueError, match=r"class 'Awkward'.*architecture="):
        gpdit.load(tmp_path)
    with pytest.raises(ValueError, match="does not fit 'dit'"):
        gpdit.load(tmp_path, architecture=DiT)
    with pytest.warns(UserWarning, match="opened as 'own:Renamed'"):
        gpdit.load(tmp_path, architecture=type("Renamed", (Awkward,), {}))


def test_a_subclass_of_ours_and_our_own_class_both_load(tmp_path):
    class Narrow(DiT):
        def __init__(self, length, channels, **options):
            super().__init__(length, channels, width=8, **options)

    for kind, needed in ((Narrow, Narrow), (DiT, None)):
        model = gpdit.train(DATA, kind, **RUN, options={"depth": 1}, out=tmp_path)
        assert torch.equal(gpdit.load(tmp_path, architecture=needed)(X, 1), model(X, 1))


class Small(Network):
    def __init__(self, length, channels, *, seed=None, outputs=2, **options):
        super().__init__(length, channels, seed=seed, **options)
        self.layer = nn.Linear(channels, outputs) if outputs else nn.Identity()

    def forward(self, x, t):
        return self.layer(x)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"architecture": nn.Linear}, "subclass of gpdit.models.Network"),
        ({"architecture": Small(6, 2)}, "Pass the class itself"),
        ({"options": {"outputs": 1}}, r"returned shape \(\d+, 6, 1\)"),
        ({"options": {"outputs": 0}}, "no weight to train"),
        ({"options": {"activation": nn.ReLU}}, "cannot store"),
        ({"context": DATA}, r"Small takes no context.*context=None"),
        ({"architecture": "unet", "options": {"depth": 2}}, "'depth'.*UNet are: width, levels"),
    ],
)
def test_a_mistake_in_a_network_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gpdit.train(DATA, **RUN | {"architecture": Small} | arguments)


@pytest.mark.parametrize("architecture", ["dit", "unrolled", Awkward])
def test_a_run_starts_from_the_weights_and_units_of_its_start(architecture):
    start = gpdit.train(DATA, architecture, **RUN, columns=["p", "q"])
    before = start(X, 0.3)
    model = gpdit.train(DATA[:99] + 0.1, **RUN | {"seed": 1}, start=start, snapshots=[0, 12])
    assert torch.equal(model.at_step(0)(X, 0.3), before)
    assert not torch.equal(model.at_step(12)(X, 0.3), before)
    assert torch.equal(start(X, 0.3), before)
    assert torch.equal(model.normalisation.shift, start.normalisation.shift)
    assert (model.architecture, model.columns) == (start.architecture, ("p", "q"))


def test_going_on_beats_both_the_start_and_a_fresh_run():
    run = {"steps": 100, "recipe": Recipe(checks=1)}
    start, fresh = gpdit.train(DATA, **run, seed=0), GP.sample(2000, seed=2)
    further, anew = (gpdit.train(fresh, **run, seed=1, start=s) for s in (start, None))
    errors = [gpdit.score_error(model, GP, n=64) for model in (further, start, anew)]
    assert errors[0] < min(errors[1:])


def test_a_start_must_fit_the_call_and_the_run_that_is_resumed(tmp_path):
    start, other = (gpdit.train(DATA, "unet", **RUN | {"seed": seed}) for seed in (0, 1))
    for changes, message in [
        ({"data": DATA[:, :4]}, r"\(6, 2\), and this call \(4, 2\)"),
        ({"architecture": "dit"}, "architecture='unet'"),
        ({"options": {"levels": 2}}, "levels=3"),
        ({"context": DATA}, "context features=0"),
        ({"start": "folder"}, "gpdit.load"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            gpdit.train(**RUN | {"data": DATA, "start": start} | changes)
    with pytest.raises(TrainingInterrupted):
        gpdit.train(DATA, **RUN, start=start, out=tmp_path, monitor=stop)
    for wrong in (other, None):
        with pytest.raises(ValueError, match="another start"):
            gpdit.train(DATA, "unet", **RUN, start=wrong, out=tmp_path, resume=True)
    resumed = gpdit.train(DATA, **RUN, start=start, out=tmp_path, resume=True)
    assert torch.equal(resumed(X, 1), gpdit.train(DATA, **RUN, start=start)(X, 1))


class Careless(Network):
    def __init__(self, length, channels, *, seed=None, sizes=(2,), fault=None):
        super().__init__()
        self.turn = nn.Parameter(torch.linalg.qr(torch.randn((channels,) + sizes))[0])  # noqa: RUF005
        self.layer, self.offset, self.fault = nn.Linear(channels, channels), 0, fault
        self.wave = nn.Parameter(torch.ones(1, dtype=torch.cfloat if fault == "complex" else None))
        self.apply_layer = (lambda y: self.layer(y)) if fault == "closure" else self.layer

    def prepare(self, data):
        self.offset = data.std() if self.fault == "unsaved" else 0

    def forward(self, x, t):
        x = x.add_(1) if self.fault == "in place" else x + 1
        return self.wave.abs() * self.apply_layer(x @ self.turn) + self.offset


@pytest.mark.filterwarnings("error:The model in")
@pytest.mark.parametrize("fault", [None, "complex", "in place"])
def test_tuples_strides_complex_weights_and_changed_inputs_do_no_harm(fault, tmp_path):
    run = RUN | {"architecture": Careless, "options": {"sizes": (2,), "fault": fault}}
    with pytest.raises(TrainingInterrupted):
        gpdit.train(DATA, **run, out=tmp_path, monitor=stop)
    gpdit.train(DATA, **run, out=tmp_path, resume=True)
    loaded, plain = gpdit.load(tmp_path, architecture=Careless), gpdit.train(DATA, Careless, **RUN)
    x = X.float()
    torch.testing.assert_close(loaded(x, 1), plain(x, 1), rtol=1e-4, atol=1e-4)


def test_what_a_copy_or_a_folder_would_lose_is_named(tmp_path):
    with pytest.raises(ValueError, match="Use a method"):
        gpdit.train(DATA, Careless, **RUN, options={"fault": "closure"})
    with pytest.warns(UserWarning, match="register_buffer"):
        gpdit.train(DATA, Careless, **RUN, options={"fault": "unsaved"}, out=tmp_path)


def test_only_the_thawed_layers_of_a_start_are_trained():
    start = gpdit.train(DATA, **RUN)
    start.network.read_out.requires_grad_()
    first, last = gpdit.train(DATA, **RUN, start=start, snapshots=[0, 12]).snapshots.values()
    moved = {name for name in first if not torch.equal(first[name], last[name])}
    assert moved == {"read_out.weight", "read_out.bias"}
