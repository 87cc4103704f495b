"""How fast `gpdit.train` learns the standard problem, against the reference and against a clock.

Run ``python benchmarks/training_speed.py`` on an idle machine.
"""

import statistics
import time
from itertools import count
from typing import Any

import torch
from reference_dit import train_reference
from torch import Tensor

import gpdit
from gpdit.diffusion import add_noise
from gpdit.evaluation import paired_distance
from gpdit.process import standard_process
from gpdit.training import DiffusionModel, Recipe

GP, SEEDS, STOPS, MINUTE = standard_process(), (0, 1, 2), [30.0, 60.0], 60
NETWORKS: dict[str, dict[str, Any]] = {
    "default": {},
    "lean": {"depth": 1, "feed_forward_width": 16, "ends": 2},
}
# The reference never checks a held-out loss, so these check only at the start and the end.
RECIPES = {"default": Recipe(checks=1), "lean": Recipe(checks=1, batch_size=32)}
SPRINTS = RECIPES | {"lean": Recipe(checks=1, batch_size=32, learning_rate=0.05, held_out=0.01)}


def timed(
    data: Tensor, network: str, steps: int, seed: int, recipes: dict[str, Recipe] = RECIPES
) -> tuple[DiffusionModel, float]:
    settings: dict[str, Any] = {"recipe": recipes[network], "options": NETWORKS[network]}
    start = time.perf_counter()
    model = gpdit.train(data, steps=steps, seed=seed, device="cpu", progress=False, **settings)
    return model, time.perf_counter() - start


def seconds_to_reach(data: Tensor, network: str, error: float, seed: int) -> float:
    """The whole time of the shortest run that gets there, among lengths a tenth apart."""
    runs = (timed(data, network, round(40 * 1.1**rung), seed, SPRINTS) for rung in count())
    return next(seconds for model, seconds in runs if gpdit.score_error(model, GP, n=64) <= error)


def race() -> None:
    rows: dict[tuple[float, str], list[tuple[float, float]]] = {}
    for seed in SEEDS:
        data = GP.sample(10_000, seed)
        for stop, score in zip(STOPS, train_reference(data, STOPS, seed), strict=True):
            error = gpdit.score_error(score, GP, n=64)
            for network in NETWORKS:
                ours = seconds_to_reach(data, network, error, seed)
                rows.setdefault((stop, network), []).append((error, ours))
    print("| reference, seconds | its error | our network | seconds | faster, by seed |")
    print("|---|---|---|---|---|")
    for (stop, network), pairs in rows.items():
        error, seconds = map(statistics.mean, zip(*pairs, strict=True))
        ratios = ", ".join(f"{stop / ours:.0f}×" for _, ours in pairs)
        print(f"| {stop:.0f} | {error:.4f} | {network} | {seconds:.1f} | {ratios} |", flush=True)


def share_at_the_ends(model: DiffusionModel) -> float:
    """The share of the squared error at t = 0.3 that lies in the two frames at each end."""
    seen = model.normalisation.standardise_process(GP)
    x = add_noise(seen.sample(512, seed=9), 0.3, seed=9)
    errors = (model(x, 0.3) - seen.score(x, 0.3)).square().sum((0, 2))
    return (errors[[0, 1, -2, -1]].sum() / errors.sum()).item()


def one_minute() -> None:
    print("| network | steps | longest run, s | score error (worst) | paired distance | at ends |")
    print("|---|---|---|---|---|---|")
    for network in NETWORKS:
        # The rate decays to zero at the last step, so the steps must be chosen beforehand.
        trial = timed(GP.sample(10_000, 0), network, 500, 0)[1]
        steps = round(0.95 * 500 * MINUTE / trial, -2)
        runs = [timed(GP.sample(10_000, s), network, int(steps), s) for s in SEEDS]
        figures = torch.tensor(
            [
                [seconds, gpdit.score_error(m, GP), paired_distance(m, GP), share_at_the_ends(m)]
                for m, seconds in runs
            ]
        )
        (_, error, distance, share), (longest, worst, *_) = figures.mean(0), figures.amax(0)
        cells = f"{longest:.0f} | {error:.5f} ({worst:.5f}) | {distance:.3f} | {share:.0%}"
        print(f"| {network} | {steps:,.0f} | {cells} |", flush=True)


if __name__ == "__main__":
    gpdit.train(GP.sample(8, 0), steps=2, progress=False)  # The first call imports parts of torch.
    race()
    print()
    one_minute()
