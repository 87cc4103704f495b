"""How well two classifiers tell samples from a real table's windows, as TimeGAN's protocol asks.

Run ``python benchmarks/sample_quality.py FILE [--length 24]``.
"""

import argparse
import time
from typing import Any

import torch
from torch import Tensor

import gpdit
from gpdit.evaluation import discriminative_score
from gpdit.tables import read_table
from gpdit.training import Recipe

SAMPLES = 4000
NETWORKS: dict[str, dict[str, Any]] = {
    "dit": {"options": {"gaussian_start": True}},
    "large-dit": {
        "options": {"width": 48, "depth": 4},
        "steps": 8000,
        "recipe": Recipe(early_stopping=False, checks=2),
    },
}
GENERATORS = ("copy", "gaussian", *NETWORKS)


def generate(name: str, seen: Tensor, held_out: Tensor, seed: int) -> tuple[Tensor, float]:
    """Samples, and the CPU seconds of training."""
    generator = torch.Generator().manual_seed(seed)
    if name == "copy":
        return seen[torch.randint(len(seen), (SAMPLES,), generator=generator)], 0
    if name == "gaussian":
        rows = seen.flatten(1)
        variances, modes = torch.linalg.eigh(rows.T.cov())
        z = torch.randn(SAMPLES, len(variances), generator=generator, dtype=rows.dtype)
        drawn = rows.mean(dim=0) + z * variances.clamp(min=0).sqrt() @ modes.T
        return drawn.view(-1, *seen.shape[1:]), 0
    start = time.process_time()
    model = gpdit.train(seen, held_out=held_out, seed=seed, progress=False, **NETWORKS[name])
    seconds = time.process_time() - start
    return model.sample(SAMPLES, seed, method="adams", steps=24), seconds


def row(name: str, seen: Tensor, held_out: Tensor, seed: int) -> str:
    samples, seconds = generate(name, seen, held_out, seed)
    scores = [
        discriminative_score(samples, real, classifier, seed)
        for real in (seen, held_out)
        for classifier in ("usual", "strong")
    ]
    copies = gpdit.compare(samples, seen, held_out, classifier=False).errors["copies"].samples
    cells = " | ".join(f"{score:.3f}" for score in scores)
    return f"| {name} | {seed} | {cells} | {copies:.1%} | {seconds:.0f} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--length", type=int, default=24)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--generators", nargs="+", choices=GENERATORS, default=GENERATORS)
    options = parser.parse_args()
    windows = read_table(options.file).training_windows(options.length)
    print("| samples | seed | usual | strong | held out: usual | strong | copies | CPU seconds |")
    print("|---|---|---|---|---|---|---|---|")
    for generator_name in options.generators:
        for chosen_seed in options.seeds:
            print(row(generator_name, *windows, chosen_seed), flush=True)
