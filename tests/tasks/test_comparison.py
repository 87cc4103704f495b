"""`compare` measures what it says, names each fault, and passes samples of the true law."""

import json
import math

import matplotlib.pyplot as plt
import numpy as np
import pytest
import torch

import gpdit
from gpdit.experiments import named_process
from gpdit.tasks.statistics import LEVELS, Statistics

SHIFT, SCALE = torch.tensor([1000.0, -3.0]), torch.tensor([50.0, 0.01])
GP = named_process("standard", 24, 2)
NAMES = ["pressure", "$tilt^$"]


def draw(n, seed, process=GP):
    return process.sample(n, seed) * SCALE + SHIFT


REAL, SAMPLES = draw(1000, 0), draw(500, 1)
WAVE = torch.cos(2 * math.pi * torch.arange(24) / 6)[:, None] * SCALE


def test_the_statistics_equal_plain_sums():
    ours, data = Statistics.of(REAL[:40]), REAL[:40].numpy()
    frames = data.reshape(-1, 2)
    x = (data - frames.mean(axis=0)) / frames.std(axis=0)
    lagged = [(x[:, m:] * x[:, : 24 - m]).mean(axis=(0, 1)) for m in range(24)]
    power = (abs(np.fft.rfft(x, axis=1)[:, 1:]) ** 2).sum(axis=0)
    np.testing.assert_allclose(ours.spread, frames.std(axis=0))
    np.testing.assert_allclose(ours.quantiles, np.quantile(frames, LEVELS, axis=0))
    np.testing.assert_allclose(ours.autocorrelation, lagged, atol=1e-9)
    np.testing.assert_allclose(ours.correlation, np.corrcoef(frames.T))
    np.testing.assert_allclose(ours.power, power / power.sum(axis=0))


@pytest.mark.parametrize("kernel", ["short", "long", "smooth", "oscillating"])
@pytest.mark.parametrize(("real", "samples"), [(20, 500), (500, 30), (400, 400)])
def test_samples_of_the_true_law_get_no_warning(kernel, real, samples):
    process = named_process(kernel, 24, 2)
    assert gpdit.compare(draw(samples, 1, process), draw(real, 0, process)).warnings == {}


def test_false_warnings_are_rare_with_few_real_sequences():
    process = named_process("long", 24, 2)
    reports = [gpdit.compare(draw(200, 100 + k, process), draw(20, k, process)) for k in range(40)]
    assert sum(bool(report.warnings) for report in reports) <= 4


@pytest.mark.parametrize(
    ("kind", "samples", "words"),
    [
        ("spread", (SAMPLES - SHIFT) * torch.tensor([0.8, 1]) + SHIFT, "pressure has a spread of"),
        ("quantiles", SAMPLES + SCALE * torch.tensor([0, 0.5]), "quantile of $tilt^$"),
        ("autocorrelation", draw(500, 1, named_process("short", 24, 2)), "At lag 2"),
        ("correlation", torch.stack([SAMPLES[..., 0], SAMPLES.flip(0)[..., 1]], 2), "pressure and"),
        ("cycles", SAMPLES + WAVE, "A cycle of 6 frames"),
        ("range", (SAMPLES - SHIFT) * 2.5 + SHIFT, "outside its real range"),
        ("copies", torch.cat([REAL[:100] + 0.1 * (SAMPLES[:100] - SHIFT), SAMPLES[100:]]), "20%"),
    ],
)
def test_each_fault_is_named(kind, samples, words):
    report = gpdit.compare(samples, REAL, names=NAMES, classifier=False)
    assert words in report.warnings[kind]
    assert report.errors[kind].samples > 2 * report.errors[kind].held_out
    assert f"warning, {kind}:" in str(report)


def test_the_classifier_finds_what_no_moment_shows():
    # Each frame of the two sets has one law, and no two frames are correlated in either.
    generator = torch.Generator().manual_seed(0)
    noise = torch.randn(2, 600, 12, 1, generator=generator)
    sizes = torch.randn(600, 1, 1, generator=generator).abs()
    real, samples = sizes * noise[0].sign(), noise[1]
    assert list(gpdit.compare(samples, real).warnings) == ["classifier"]
    assert "classifier" not in gpdit.compare(samples, real, classifier=False).errors


def test_the_classifier_does_not_know_a_window_by_its_neighbours():
    record = named_process("slow", 600, 2).sample(1, seed=0)[0]
    samples = named_process("slow", 24, 2).sample(600, seed=1)
    assert "classifier" not in gpdit.compare(samples, record.unfold(0, 24, 1).mT).warnings


def test_a_missing_cycle_is_named():
    assert "6 frames" in gpdit.compare(SAMPLES, REAL + WAVE).warnings["cycles"]


def test_held_out_data_is_scored_as_samples_are():
    later = (draw(300, 2) - SHIFT) * 0.7 + SHIFT
    beside, alone = gpdit.compare(SAMPLES, REAL, later), gpdit.compare(later, REAL)
    for kind in beside.errors.keys() - {"copies"}:
        assert beside.errors[kind].held_out == alone.errors[kind].samples


def test_overlapping_windows_and_dry_spells_are_no_copies():
    long = gpdit.GaussianProcess(gpdit.PoweredExponential(1, 8), 2000)
    real, fresh = ((long.sample(1, s)[0] - 1).relu().unfold(0, 24, 1).mT for s in (0, 1))
    assert "copies" not in gpdit.compare(fresh[::8], real).warnings


def test_a_constant_channel_gives_finite_figures():
    real, samples = REAL.clone(), SAMPLES.clone()
    real[..., 1] = samples[..., 1] = 0.1
    assert gpdit.compare(samples, real).warnings == {}
    content = json.loads(gpdit.compare(SAMPLES, real).to_json())
    assert content["errors"]["spread"]["samples"] == 1


def test_the_report_as_json_and_as_a_picture():
    report = gpdit.compare(SAMPLES, REAL, names=NAMES)
    content = json.loads(report.to_json())
    assert (content["format"], content["format_version"]) == ("gpdit-comparison", 1)
    assert [content[side]["sequences"] for side in ("samples", "real", "held_out")] == [
        500,
        1000,
        200,
    ]
    *_, right = report.plot("$tilt^$")
    right.figure.canvas.draw()
    np.testing.assert_allclose(right.lines[0].get_ydata(), report.real.autocorrelation[:, 1])
    plt.close("all")


@pytest.mark.parametrize(
    ("samples", "real", "message"),
    [
        (SAMPLES[:, :8], REAL, "samples"),
        (SAMPLES[:3], REAL, r"len\(samples\)=3"),
        (SAMPLES, REAL[:2], r"len\(real\)=2"),
        (SAMPLES * torch.nan, REAL, "samples"),
    ],
)
def test_bad_input_is_named(samples, real, message):
    with pytest.raises(ValueError, match=message):
        gpdit.compare(samples, real)


@pytest.mark.parametrize("factor", [30, 1e4, 1e12])
@pytest.mark.parametrize("exploded", [1, 5])
def test_samples_that_explode_are_not_put_down_to_chance(factor, exploded):
    samples = SAMPLES.clone()
    samples[:exploded] = SHIFT + factor * (samples[:exploded] - SHIFT)
    report = gpdit.compare(samples, REAL, classifier=factor > 1e4)
    assert "spread" in report.warnings and report.errors["spread"].chance < 0.5
