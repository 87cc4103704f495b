"""The score error that `gpdit.train` reaches with default arguments, on a range of problems.

Run ``python benchmarks/default_training.py [SEED ...] [--architecture NAME]`` on an idle machine.
``--slope`` measures how the Girsanov integral on the standard problem falls with n.
"""

import argparse
import statistics
import time

import torch

import gpdit
from gpdit.evaluation import girsanov_integral
from gpdit.experiments import Results, Run, fit_slope
from gpdit.process import standard_process


def problems() -> dict[str, gpdit.GaussianProcess]:
    standard = standard_process()
    scales = torch.tensor([0.01, 0.1, 1.0, 100.0], dtype=torch.float64)
    spread = standard.spatial_cov * torch.outer(scales, scales)
    wave = torch.sin(torch.arange(32)[:, None] / 4 + torch.arange(4))
    pair = [[1.0, -0.7], [-0.7, 2.0]]
    return {
        "standard": standard,
        "scales 0.01 to 100, varying mean": gpdit.GaussianProcess(
            standard.kernel, 32, spread, (wave + 5) * scales
        ),
        "smooth: nu=2, ell=16": standard_process(nu=2, ell=16),
        "N=16, d=8": standard_process(16, 8),
        "N=8, d=1": standard_process(8, 1),
        "Matern 3/2, N=64, d=2": gpdit.GaussianProcess(gpdit.Matern(), 64, pair),
        "oscillating, N=24, d=2": gpdit.GaussianProcess(gpdit.DampedOscillation(), 24, pair),
    }


def slope(seeds: list[int], architecture: str) -> None:
    gp, runs = standard_process(), []
    print("| n | Girsanov integral, by seed |\n|---|---|")
    for n in (32, 128, 512, 2048, 8192):
        integrals = []
        for seed in seeds:
            data = gp.sample(n, seed)
            model = gpdit.train(data, architecture, standardise=False, seed=seed, progress=False)
            integrals.append(girsanov_integral(model, gp, n=2048).value)
            runs.append(Run({"n": n, "seed": seed}, {"girsanov": integrals[-1]}, "", 0))
        print(f"| {n:,} | {', '.join(f'{value:.3g}' for value in integrals)} |", flush=True)
    fitted = fit_slope(Results(runs), "n", "girsanov")
    print("slope {:.3f}, 95% interval {:.2f} to {:.2f}".format(*fitted))


def main(seeds: list[int], architecture: str) -> None:
    print("| problem | n | score error: mean (worst) | −x ÷ mean | seconds |")
    print("|---|---|---|---|---|")
    for n in (10_000, 256):
        for name, gp in problems().items():
            errors, trivial, seconds = [], [], []
            for seed in seeds:
                data = gp.sample(n, seed)
                start = time.perf_counter()
                model = gpdit.train(data, architecture, seed=seed, progress=False)
                seconds.append(time.perf_counter() - start)
                errors.append(gpdit.score_error(model, gp))
                standardised = model.normalisation.standardise_process(gp)
                trivial.append(gpdit.score_error(lambda x, t: -x, standardised))
            mean = statistics.mean(errors)
            print(
                f"| {name} | {n:,} | {mean:.4f} ({max(errors):.4f}) "
                f"| {statistics.mean(trivial) / mean:.0f}× | {statistics.mean(seconds):.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("seeds", nargs="*", type=int, default=[0, 1, 2])
    parser.add_argument("--architecture", default="dit")
    parser.add_argument("--slope", action="store_true")
    options = parser.parse_args()
    (slope if options.slope else main)(options.seeds, options.architecture)
