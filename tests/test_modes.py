"""torch's global modes change no result."""

from contextlib import contextmanager

import pytest
import torch

import gpdit
from gpdit import evaluation, probes, tasks
from gpdit.data.ball import ball_clips
from gpdit.devices import moved
from gpdit.models import ARCHITECTURES
from gpdit.process import standard_process
from gpdit.training import Recipe, pretrained_autoencoder, train_autoencoder

KNOWN = torch.arange(32) < 24


@contextmanager
def default_float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


def data():
    return standard_process().sample(8, seed=0)


def trained(architecture):
    run = {"seed": 0, "device": "cpu", "recipe": Recipe(checks=1, early_stopping=False)}
    x = standard_process(4, 1).sample(40, seed=0)
    return gpdit.train(x, architecture, 3, context=x.flip(0), **run).given(x[:1])(x, 0.3)


CALLS = {name: lambda name=name: trained(name) for name in ARCHITECTURES} | {
    "sample": lambda: gpdit.pretrained("standard").sample(2, seed=0, steps=20),
    "score_error": lambda: gpdit.score_error(gpdit.pretrained("standard"), standard_process(), n=2),
    "girsanov": lambda: evaluation.girsanov_integral(lambda x, t: -x, standard_process()).value,
    "impute a model": lambda: (
        tasks.impute(gpdit.pretrained("standard"), data(), KNOWN, 2, 6, 0).mean
    ),
    "impute a law": lambda: tasks.impute(standard_process().score, data(), KNOWN, 2, 8, 0).mean,
    "jacobian": lambda: probes.mean_jacobian(
        gpdit.construct_transformer(standard_process(3, 1), steps=3), data()[:1, :3, :1], 1.0
    ),
    "attention": lambda: probes.attention_maps(gpdit.pretrained("standard"), data(), 1.0),
    "diagnose": lambda: gpdit.diagnose(data()).kappa,
    "encode": lambda: pretrained_autoencoder().encode(ball_clips(1, seed=0)),
    "autoencoder": lambda: train_autoencoder(ball_clips(2, 3, 0), 2, seed=0, device="cpu").encode(
        ball_clips(1, seed=1)
    ),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_result_is_the_same_in_every_mode(call):
    expected = call()
    for mode in (torch.inference_mode, default_float64):
        with mode():
            found = call()
        torch.testing.assert_close(found, expected, rtol=1e-5, atol=1e-6)


def test_float64_and_its_gradient_never_reach_a_device_without_it(monkeypatch):
    monkeypatch.setattr("gpdit.devices.has_float64", lambda device: False)
    x = torch.ones(2, dtype=torch.float64, requires_grad=True)
    result = moved(x, torch.empty(0, device="meta"))
    # The copy between devices has a float32 input, and so sends a float32 gradient back.
    ((cast, _),) = result.grad_fn.next_functions
    (between,) = cast._input_metadata
    assert (result.is_meta, between.dtype, between.device.type) == (True, torch.float32, "cpu")
