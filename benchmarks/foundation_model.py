"""Chronos against exact Bayes, a fitted process and a small DiT, as forecasters (Chapter 17).

    pip install chronos-forecasting
    python benchmarks/foundation_model.py gpdit/experiments/recorded/foundation-model.json

It downloads the models from Hugging Face, and takes about a quarter of an hour of one core.
"""

import math
import sys
from collections.abc import Callable
from functools import cache, partial
from itertools import product

import torch
from chronos import BaseChronosPipeline
from recording import record
from torch import Tensor

import gpdit
from gpdit.data.mixtures import SIX_KERNELS
from gpdit.process import Posterior
from gpdit.process.mixture import dense_covariance
from gpdit.tasks import impute

HORIZON, NOISE, SEQUENCES, TRAINING_SEQUENCES, STEPS, DRAWS = 8, 0.1, 96, 16_384, 3000, 39
LEVELS = torch.arange(1, 10, dtype=torch.float64) / 10
KERNELS = {
    "seen": SIX_KERNELS,
    "unseen": (
        gpdit.DampedOscillation(32, 3),
        gpdit.DampedOscillation(32, 6),
        gpdit.DampedOscillation(48, 28),
        gpdit.RationalQuadratic(0.5, 3),
        gpdit.DampedOscillation(32, 5) / 2 + gpdit.DampedOscillation(32, 13) / 2,
        gpdit.Matern(1.5, 12) * 0.7 + gpdit.DampedOscillation(24, 4) * 0.3,
    ),
}
CHRONOS = ("chronos-bolt-tiny", "chronos-bolt-small", "chronos-2")
METHODS = ("told", "bayes", "gaussian", "fitted", "dit", "imputed", *CHRONOS)


def mixture(kernels: str, length: int) -> gpdit.Mixture:
    """Every reading has an independent error, so that no context is singular."""
    white = gpdit.process.as_kernel(lambda lag: NOISE**2 * (lag == 0))
    return gpdit.Mixture(gpdit.GaussianProcess(k + white, length) for k in KERNELS[kernels])


def quantiles(posterior: Posterior) -> Tensor:
    """``(levels, n, horizon)``. With 39 draws, each decile is one of them."""
    drawn = posterior.draws[..., -HORIZON:, 0].sort(dim=0).values
    return drawn[(LEVELS * (len(drawn) + 1)).round().long() - 1]


def gaussian_quantiles(covariance: Tensor, past: Tensor) -> Tensor:
    n = past.shape[1]
    gains = torch.linalg.solve(covariance[:n, :n], covariance[:n, n:])
    spread = (covariance[n:, n:] - covariance[n:, :n] @ gains).diagonal().sqrt()
    return past @ gains + torch.special.ndtri(LEVELS)[:, None, None] * spread


def fitted_quantiles(past: Tensor) -> Tensor:
    """Maximum likelihood on each context alone, over a Matérn kernel times a cosine, plus noise."""
    n, best = past.shape[1], torch.full((len(past),), -math.inf).double()
    lags, found = gpdit.process.lag_matrix(n + HORIZON), torch.zeros(9, len(past), HORIZON).double()
    frames = torch.arange(n + HORIZON).double()
    frequencies = [0, *torch.logspace(math.log10(1 / 40), math.log10(0.45), 48).tolist()]
    for nu, ell, noise in product((0.5, 2.5), (1, 2, 4, 8, 16, 32), (0.01, 0.1)):
        decay = gpdit.Matern(nu, ell)(frames)
        for frequency in frequencies:
            kernel = decay * (2 * math.pi * frequency * frames).cos() + noise * (frames == 0)
            root = torch.linalg.cholesky(kernel[lags])
            white = torch.linalg.solve_triangular(root[:n, :n], past.T, upper=False).T
            variance = white.square().mean(dim=1)
            fit = -n / 2 * variance.log() - root.diagonal()[:n].log().sum()
            spread = variance.sqrt()[:, None] * root[n:, n:].norm(dim=1)
            own = white @ root[n:, :n].T + torch.special.ndtri(LEVELS)[:, None, None] * spread
            found, best = own.where((fit > best)[:, None], found), best.maximum(fit)
    return found


@cache
def trained(length: int, seed: int) -> gpdit.training.DiffusionModel:
    data = mixture("seen", length).sample(TRAINING_SEQUENCES, seed)
    return gpdit.train(data, steps=STEPS, seed=seed, device="cpu", progress=False)


@cache
def pipeline(name: str) -> BaseChronosPipeline:
    return BaseChronosPipeline.from_pretrained(f"amazon/{name}", device_map="cpu")


def chronos_quantiles(name: str, past: Tensor) -> Tensor:
    found = pipeline(name).predict_quantiles(list(past.float()), HORIZON, LEVELS.tolist())[0]
    return torch.stack(list(found)).view(len(past), HORIZON, -1).permute(2, 0, 1)


def measure(method: str, kernels: str, context: int, seed: int, **_: int) -> dict[str, float]:
    """Twice the mean pinball loss at the deciles, and how often the middle 80% holds the truth."""
    length = context + HORIZON
    law, known = mixture(kernels, length), mixture("seen", length)
    x, labels = law.labelled_sample(SEQUENCES, 1000 + seed)
    past, future, observed = x[:, :context, 0], x[:, context:, 0], torch.arange(length) < context

    def told() -> Tensor:
        each = torch.stack(
            [gaussian_quantiles(dense_covariance(part), past) for part in law.laws], 1
        )
        return each[:, labels, torch.arange(len(x))]

    forecasters: dict[str, Callable[[], Tensor]] = {
        "told": told,
        "bayes": lambda: quantiles(known.condition(x, observed, 399, seed)),
        "gaussian": lambda: gaussian_quantiles(known.covariance(), past),
        "fitted": lambda: fitted_quantiles(past),
        "dit": lambda: quantiles(impute(trained(length, seed), x, observed, DRAWS, 24, seed)),
        # The exact score through the same `impute`, which shows what that approximation costs.
        "imputed": lambda: quantiles(impute(known.score, x, observed, DRAWS, 24, seed)),
        **{name: partial(chronos_quantiles, name, past) for name in CHRONOS},
    }
    misses = future - forecasters[method]()
    pinball = misses * (LEVELS[:, None, None] - (misses < 0).double())
    covered = (misses[0] >= 0) & (misses[-1] <= 0)
    return {"loss": 2 * pinball.mean().item(), "covered": covered.double().mean().item()}


if __name__ == "__main__":
    grid = product(range(3), (16, 48, 128, 384), METHODS, KERNELS)
    runs = [
        {"method": method, "kernels": kernels, "context": context, "seed": seed, "n": SEQUENCES}
        for seed, context, method, kernels in grid
        # Attention over the longest context would take most of the time.
        if context < 384 or method not in ("dit", "imputed")
    ]
    record(sys.argv[1], runs, measure)
