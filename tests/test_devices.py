"""Device paths. The meta device holds no values, so a step that reads one back fails there."""

import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest
import torch
from torch.nn import functional

import gpdit
from gpdit.devices import has_bfloat16, has_float64
from gpdit.diffusion import sample_path
from gpdit.models import ARCHITECTURES, DiT
from gpdit.process import standard_process
from gpdit.randomness import make_generator
from gpdit.training import DiffusionModel, Normalisation, Recipe
from gpdit.training.capture import CapturedPasses
from gpdit.training.muon import Muon
from gpdit.training.objective import denoising_losses, draw_batch

GP = standard_process(8, 4)
DATA = GP.sample(500, seed=0)
QUICK = {"steps": 60, "seed": 0, "progress": False}


def untrained(architecture):
    return DiffusionModel(architecture, GP.shape, Normalisation.identity(4), {}, seed=0)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_noise_loss_and_gradients_stay_on_the_device(architecture):
    network = untrained(architecture).network.to("meta").requires_grad_()
    batch = draw_batch(DATA[:4].float().to("meta"), make_generator(0, "test", "meta"))
    denoising_losses(network, batch).mean().backward()
    muon = Muon(network.hidden_matrices())
    muon.step(0.01, 0.1)
    assert all(t.is_meta for t in (*batch, *muon.averages, *(w.grad for w in network.parameters())))


@pytest.mark.parametrize("options", [{"window": 3}, {"gaussian_start": True, "ends": 1}])
def test_every_part_of_a_dit_stays_on_the_device(options):
    network = DiT(200, 2, context_channels=1, seed=0, **options).to("meta")
    clean, context = (torch.empty(4, 200, size, device="meta") for size in (2, 1))
    denoising_losses(
        network, draw_batch(clean, make_generator(0, "test"), context)
    ).sum().backward()
    assert all(weight.grad.is_meta for weight in network.parameters())


def test_all_that_takes_a_device_runs_on_a_strict_stand_in():
    cases = Path(__file__).with_name("stand_in") / "cases.py"
    command = [sys.executable, "-m", "pytest", "-q", "-W", "ignore::UserWarning", cases]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("sink", [False, True])
@pytest.mark.parametrize("sizes", [(8, 8), (6, 3), (16, 20)])
def test_the_fused_kernel_gets_heads_of_a_multiple_of_eight(monkeypatch, sizes, sink):
    seen, fused = [], functional.scaled_dot_product_attention

    def recording(*parts, **keywords):
        seen.extend(part.shape[-1] % 8 for part in parts[:3])
        return fused(*parts, **keywords)

    monkeypatch.setattr(functional, "scaled_dot_product_attention", recording)
    keys, values = (4 * size for size in sizes)
    DiT(8, 4, depth=1, key_width=keys, value_width=values, sink=sink)(DATA.float(), torch.ones(500))
    assert seen == [0, 0, 0]


@pytest.mark.parametrize("context", [None, torch.ones(4, 8, 1)])
def test_a_captured_network_is_recorded_once_and_gets_every_batch(monkeypatch, context):
    recorded = []

    def graphed(module, inputs, **_):
        recorded.append(inputs)
        return module

    monkeypatch.setattr(torch.cuda, "make_graphed_callables", graphed)
    network = DiT(8, 4, context_channels=int(context is not None), seed=0)
    torch.nn.init.ones_(network.read_out.weight)
    passes, t = CapturedPasses(network), torch.ones(4)
    for x in DATA[:8].float().chunk(2):
        assert torch.equal(passes(x, t, context=context), network(x, t, context))
    assert [len(inputs) for inputs in recorded] == [2 + (context is not None)]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_capture_changes_no_result(device):
    recipes = [Recipe(checks=1, batch_size=16, capture=capture) for capture in (False, True)]
    plain, captured = (gpdit.train(DATA, device=device, recipe=r, **QUICK) for r in recipes)
    torch.testing.assert_close(captured(DATA, 1.0), plain(DATA, 1.0), rtol=0.01, atol=0.01)


def test_capture_is_refused_where_it_cannot_work():
    with pytest.raises(ValueError, match="without capture"):
        gpdit.train(DATA, "unrolled", recipe=Recipe(capture=True))
    with pytest.raises(ValueError, match="capture and compile"):
        Recipe(capture=True, compile=True)


@pytest.mark.parametrize("method", ["sde", "ode", "adams"])
@pytest.mark.parametrize("name", ["exact", *ARCHITECTURES])
def test_a_sampler_stays_on_the_device_and_looks_at_values_only_in_its_last_step(name, method):
    score = standard_process(8, 4, 2, 64).score if name == "exact" else untrained(name).to("meta")
    path = sample_path(score, (2, 8, 4), 3, method, seed=0, device="meta")
    assert [y.is_meta for _, y in islice(path, 3)] == [True] * 3
    with pytest.raises(RuntimeError, match="meta"):
        next(path)


def test_precision_follows_what_a_device_can_do(monkeypatch):
    assert not has_float64(torch.device("mps"))
    assert not has_bfloat16(torch.device("mps"))
    for capability, able in (((7, 5), False), ((8, 0), True)):
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _, c=capability: c)
        assert has_bfloat16(torch.device("cuda")) == able
    with pytest.raises(ValueError, match="without mixed_precision"):
        gpdit.train(DATA, "unrolled", recipe=Recipe(mixed_precision=True))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_mixed_precision_learns_about_as_well_and_keeps_float32_weights(device):
    recipes = [Recipe(checks=1, batch_size=16, mixed_precision=mixed) for mixed in (False, True)]
    plain, mixed = (gpdit.train(DATA, device=device, recipe=r, **QUICK) for r in recipes)
    assert {weight.dtype for weight in mixed.parameters()} == {torch.float32}
    assert torch.equal(plain(DATA, 1.0), mixed(DATA, 1.0)) != has_bfloat16(torch.device(device))
    assert gpdit.score_error(mixed, GP) == pytest.approx(gpdit.score_error(plain, GP), rel=0.1)


@pytest.mark.gpu
@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_architecture_trains_and_samples_on_cuda(architecture, compiled):
    gpu = gpdit.train(DATA, architecture, device="cuda", recipe=Recipe(compile=compiled), **QUICK)
    cpu = gpdit.train(DATA, architecture, device="cpu", **QUICK)
    assert gpdit.score_error(gpu, GP) < 2 * gpdit.score_error(cpu, GP)
    assert gpdit.sample(gpu, (2, *GP.shape), 5, seed=0).is_cuda
    # By default cuDNN rounds a convolution's inputs to the ten bits of TF32.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        expected = gpu(DATA, 0.5)
    torch.testing.assert_close(gpu.cpu()(DATA, 0.5), expected, rtol=1e-3, atol=1e-3)


@pytest.mark.gpu
@pytest.mark.parametrize("solver", ["dense", "fft"])
def test_the_exact_score_on_cuda_equals_that_on_the_cpu(solver):
    gp = gpdit.GaussianProcess(GP.kernel, 8, GP.spatial_cov, solver=solver)
    torch.testing.assert_close(gp.score(DATA.cuda(), 0.1).cpu(), GP.score(DATA, 0.1))
