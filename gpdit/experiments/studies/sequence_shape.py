"""The error against the length and against the channels, at a fixed number of sequences."""

from itertools import product

from gpdit.experiments.studies.sample_size import effort
from gpdit.experiments.sweeps import seeds
from gpdit.experiments.trial import Trial

ESTIMATORS = ("dit", "toeplitz", "sample-covariance")
SIZES = {"smoke": 64, "book": 1024, "paper": 10_000}
SHAPES = {
    "smoke": [(4, 2), (8, 1)],
    "book": [(8, 4), (16, 4), (32, 4), (64, 4), (128, 4), (32, 1), (32, 2), (32, 8)],
    "paper": [(16, 8), (32, 8), (64, 8), (128, 8), (128, 1), (128, 2), (128, 4)],
}


def trials(scale: str) -> list[Trial]:
    return [
        Trial(
            estimator=estimator,
            n=SIZES[scale],
            seed=seed,
            length=length,
            channels=channels,
            **effort(estimator, scale),
        )
        for seed, (length, channels), estimator in product(seeds(scale), SHAPES[scale], ESTIMATORS)
    ]
