"""Runs that are killed, interrupted or blown up, and then continued."""

import json
import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import gpdit
from gpdit.cli import main
from gpdit.process import standard_process
from gpdit.training import Recipe, TrainingInterrupted
from gpdit.training.denoising import DenoisingSteps
from gpdit.training.resuming import Checkpoint, checkpoint_path

DATA = standard_process(6, 2).sample(200, seed=0)
RUN = {
    "data": DATA,
    "steps": 12,
    "seed": 0,
    "device": "cpu",
    "progress": False,
    "recipe": Recipe(checks=3, batch_size=8),
}


def stop_at(last):
    def monitor(step, model):
        if step >= last:
            raise KeyboardInterrupt

    return monitor


def interrupt(folder, step=4, **changes):
    with pytest.raises(TrainingInterrupted) as stop:
        gpdit.train(**RUN | changes, out=folder, monitor=stop_at(step))
    return stop.value


def assert_same(first, second):
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(first.snapshots, second.snapshots, rtol=0, atol=0)
    assert first.history == second.history


@pytest.mark.parametrize("architecture", ["dit", "unet", "video-unet", "unrolled"])
def test_a_run_resumed_twice_equals_an_unbroken_one(tmp_path, architecture):
    changes = {"architecture": architecture, "snapshots": [0, 3, 10]}
    interrupt(tmp_path, 0, **changes)
    interrupt(tmp_path, 8, **changes, resume=True)
    resumed = gpdit.train(**RUN | changes, out=tmp_path, resume=True)
    assert_same(resumed, gpdit.train(**RUN | changes))
    assert {path.name for path in tmp_path.iterdir()} == {"config.json", "weights.safetensors"}
    finished = gpdit.train(**RUN | changes, out=tmp_path, resume=True, monitor=stop_at(0))
    assert_same(finished, resumed)


def test_a_run_with_no_seed_resumes_with_the_one_that_it_drew(tmp_path):
    interrupt(tmp_path, seed=None)
    unbroken = gpdit.train(**RUN | {"seed": Checkpoint.load(tmp_path).seed})
    resumed = gpdit.train(**RUN | {"seed": None}, out=tmp_path, resume=True)
    assert torch.equal(resumed(DATA, 0.5), unbroken(DATA, 0.5))


def test_a_resumed_run_stops_early_where_an_unbroken_one_does(tmp_path):
    changes = {"data": DATA[:6], "steps": 2000, "recipe": Recipe(checks=8, batch_size=4)}
    unbroken = gpdit.train(**RUN | changes)
    last = unbroken.history.steps[-1]
    assert unbroken.history.chosen_step < last < 2000
    interrupt(tmp_path, unbroken.history.steps[-3], **changes)
    interrupt(tmp_path, last, **changes, resume=True)
    assert_same(gpdit.train(**RUN | changes, out=tmp_path, resume=True), unbroken)


def test_ctrl_c_keeps_the_best_model_so_far(tmp_path):
    steady = {"recipe": Recipe(checks=3, batch_size=8, haste=False)}
    stop, whole = interrupt(tmp_path, 8, **steady), gpdit.train(**RUN | steady, snapshots=[8])
    assert "of step 8" in str(stop)
    for model in (stop.model, gpdit.load(tmp_path)):
        assert torch.equal(model(DATA, 0.5), whole.at_step(8)(DATA, 0.5))


def test_a_loss_that_is_not_finite_leaves_the_last_good_checkpoint(tmp_path, monkeypatch):
    step = DenoisingSteps.step

    def poisoned(self, number):
        self.examples.clean.mul_(torch.nan if number == 6 else 1)
        step(self, number)

    monkeypatch.setattr(DenoisingSteps, "step", poisoned)
    with pytest.raises(ValueError, match=r"loss is nan at step 8.*of step 4, and a checkpoint"):
        gpdit.train(**RUN, out=tmp_path)
    assert gpdit.load(tmp_path)(DATA, 0.5).isfinite().all()
    monkeypatch.undo()
    assert_same(gpdit.train(**RUN, out=tmp_path, resume=True), gpdit.train(**RUN))


@pytest.mark.parametrize("finished", [False, True])
def test_other_data_or_settings_are_refused_and_nothing_changes(tmp_path, finished):
    gpdit.train(**RUN, out=tmp_path) if finished else interrupt(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    nudged = DATA.clone()
    nudged[-1, -1, -1] += 1e-9
    for changes, message in [
        ({"data": nudged}, "other data"),
        ({"held_out": DATA[:20] + 1}, "other data"),
        ({"steps": 13}, "steps=12, not 13"),
        ({"seed": 1}, "seed=0, not 1"),
        ({"standardise": False}, "standardise=True"),
        ({"architecture": "unet"}, "architecture='dit'"),
        ({"options": {"window": 2}}, "window=None, not 2"),
        ({"recipe": Recipe(checks=3, batch_size=8, learning_rate=0.1)}, "learning_rate=0.01"),
    ]:
        with pytest.raises(ValueError, match=f"Cannot resume.*{message}"):
            gpdit.train(**RUN | changes, out=tmp_path, resume=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_damaged_or_newer_checkpoint_is_named(tmp_path):
    interrupt(tmp_path)
    path = checkpoint_path(tmp_path)
    good = path.read_bytes()
    newer = {"format": "gpdit-checkpoint", "format_version": "2"}
    for content, message in [
        (good[: len(good) // 2], "Cannot resume from"),
        (good[:-1] + bytes([good[-1] ^ 1]), "checksum"),
        (safetensors.torch.save({"x": torch.ones(1)}), "not a gpdit checkpoint"),
        (safetensors.torch.save({"x": torch.ones(1)}, newer), "version 2.*Upgrade"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            gpdit.train(**RUN, out=tmp_path, resume=True)
    with pytest.raises(ValueError, match="Pass it as out"):
        gpdit.train(**RUN, resume=True)


def test_a_checkpoint_of_version_1_still_resumes(tmp_path):
    folder = Path(__file__).with_name("checkpoint-1")
    checkpoint_path(tmp_path).write_bytes(checkpoint_path(folder).read_bytes())
    stored = json.loads((folder / "expected.json").read_text())
    changes = {"data": stored["data"], "options": {"width": 8, "depth": 1}}
    # The file says nothing of `ends`, which therefore had its default.
    other = {"options": changes["options"] | {"ends": 1}}
    with pytest.raises(ValueError, match="ends=0, not 1"):
        gpdit.train(**RUN | changes | other, out=tmp_path, resume=True)
    model = gpdit.train(**RUN | changes, out=tmp_path, resume=True)
    np.testing.assert_allclose(model.history.held_out_loss, stored["held_out_loss"], rtol=1e-3)


# The command kills itself at the given call of `fsync`, after cutting that file short, or else
# sends itself a signal in the given step.
VICTIM = """
import os, signal, sys
from gpdit.cli import main
from gpdit.training.denoising import DenoisingSteps
where, number, name = sys.argv[1], int(sys.argv[2]), sys.argv[3]
calls, sync, draw = iter(range(1, 10**6)), os.fsync, DenoisingSteps.draw
def tear(file):
    if next(calls) == number:
        os.ftruncate(file, os.fstat(file).st_size // 2)
        os.kill(os.getpid(), getattr(signal, name))
    sync(file)
def strike(self, step):
    if next(calls) == number:
        os.kill(os.getpid(), getattr(signal, name))
    return draw(self, step)
signal.signal(signal.SIGINT, signal.default_int_handler)
os.fsync, DenoisingSteps.draw = (tear, draw) if where == "write" else (sync, strike)
raise SystemExit(main(sys.argv[4:]))
"""


def test_the_command_survives_kills_at_random_moments(tmp_path, capsys):
    np.save(tmp_path / "data.npy", DATA)
    common = ["train", str(tmp_path / "data.npy"), "--steps=48", "--seed=0", "--device=cpu"]
    command, rng = [*common, f"--out={tmp_path / 'broken'}"], random.Random(0)

    def strike(where, number, name):
        arguments = [sys.executable, "-c", VICTIM, where, str(number), name, *command, "--resume"]
        threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
        return subprocess.run(arguments, capture_output=True, text=True, env=os.environ | threads)

    assert strike("step", rng.randint(4, 14), "SIGKILL").returncode == -signal.SIGKILL
    assert strike("write", rng.randint(1, 4), "SIGKILL").returncode == -signal.SIGKILL
    stopped = strike("step", rng.randint(1, 14), "SIGINT")
    assert stopped.returncode == 130
    assert "best model so far" in stopped.stderr
    assert "--resume" in stopped.stderr
    # The next writes are the remaining checkpoints, the settings, and then the final weights.
    remaining = (48 - Checkpoint.load(tmp_path / "broken").history["steps"][-1]) // 3
    assert strike("write", remaining + 2, "SIGKILL").returncode == -signal.SIGKILL
    assert main(command) == 2
    assert "unfinished run. Pass --resume" in capsys.readouterr().err
    assert main([*command, "--resume"]) == main([*common, f"--out={tmp_path / 'whole'}"]) == 0
    for name in ("weights.safetensors", "config.json"):
        assert (tmp_path / "broken" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
