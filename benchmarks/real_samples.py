"""Samples of a real table from ``gpdit train``, with and without the Gaussian start.

Run ``python benchmarks/real_samples.py FILE [--length 72] [--lags 24 48]``.
"""

import argparse
import contextlib
import io
import tempfile
import time

import torch

import gpdit
from gpdit import cli
from gpdit.tables import read_table

SAMPLES = 1000
RUNS = ("", "--no-gaussian-start", "--steps 1200")


def row(file: str, length: int, lags: list[int], extra: str, seed: int) -> str:
    with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
        flags = ["--length", str(length), "--out", out, "--seed", str(seed), *extra.split()]
        began = time.perf_counter()
        if status := cli.main(["train", file, *flags]):
            raise SystemExit(status)
        seconds, model = time.perf_counter() - began, gpdit.load(out)
    seen, held_out = read_table(file).training_windows(length)
    samples = model.sample(SAMPLES, seed, denoise=True)
    report = gpdit.compare(samples, seen, held_out, classifier=False)
    low, high = torch.aminmax(report.samples.spread / report.real.spread)
    gap = (report.samples.autocorrelation - report.real.autocorrelation)[lags].abs().max()
    cells = f"{low:.2f}–{high:.2f} | {gap:.3f} | {model.history.chosen_loss:.4f} | {seconds:.0f}"
    return f"| {extra or 'none'} | {seed} | {cells} | {', '.join(report.warnings) or 'none'} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--length", type=int, default=72)
    parser.add_argument("--lags", type=int, nargs="+", default=[24, 48])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--runs", type=int, nargs="+", default=range(len(RUNS)), help="of RUNS")
    options = parser.parse_args()
    print("| flags | seed | spread | autocorrelation gap | held-out loss | seconds | warnings |")
    print("|---|---|---|---|---|---|---|")
    for seed in options.seeds:
        for k in options.runs:
            print(row(options.file, options.length, options.lags, RUNS[k], seed), flush=True)
