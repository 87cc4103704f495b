"""Whether longer sequences need more blocks (Chapter 10)."""

from itertools import product

from gpdit.experiments.network_trial import NetworkTrial
from gpdit.experiments.sweeps import sweep


def trials(scale: str) -> list[NetworkTrial]:
    grid = product((8, 32, 128, *(512,) * (scale == "paper")), (1, 2, 4, 8))
    return sweep(scale, [{"kernel": "slow", "length": n, "depth": blocks} for n, blocks in grid])
