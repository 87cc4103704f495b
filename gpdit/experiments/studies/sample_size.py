"""The error against the number of sequences, for four kernels and five estimators."""

from itertools import product
from typing import Any

from gpdit.experiments.sweeps import seeds
from gpdit.experiments.trial import ESTIMATORS, Trial

KERNELS = ((1.0, 4.0), (1.0, 16.0), (1.5, 8.0), (2.0, 16.0))
SIZES = {
    "smoke": (32, 128),
    "book": (32, 128, 512, 2048, 8192),
    "paper": (1000, 3000, 10_000, 30_000, 100_000),
}
SHAPES = {"smoke": (8, 2), "book": (32, 4), "paper": (128, 8)}


def effort(estimator: str, scale: str) -> dict[str, Any]:
    """How a trial at this scale departs from the defaults."""
    if scale == "smoke":
        options = {"depth": 16} if estimator == "unrolled" else {}
        return {"steps": 30, "batch_size": 16, "samples": 32, "options": options}
    if scale == "paper":
        networks = {"dit": {"width": 64, "depth": 4}, "unrolled": {"depth": 128}}
        return {"batch_size": 256, "samples": 1024, "options": networks.get(estimator, {})}
    return {}


def trials(scale: str) -> list[Trial]:
    length, channels = SHAPES[scale]
    kernels = KERNELS[:1] if scale == "smoke" else KERNELS
    return [
        Trial(
            estimator=estimator,
            n=n,
            seed=seed,
            nu=nu,
            ell=ell,
            length=length,
            channels=channels,
            **effort(estimator, scale),
        )
        for seed, (nu, ell), n, estimator in product(
            seeds(scale), kernels, SIZES[scale], ESTIMATORS
        )
    ]
