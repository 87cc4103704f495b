"""Windows from one neighbour to every frame, for three kernels (Chapter 10)."""

from itertools import product

from gpdit.experiments.network_trial import NetworkTrial
from gpdit.experiments.sweeps import sweep


def trials(scale: str) -> list[NetworkTrial]:
    frames = 128 if scale == "paper" else 64
    grid = product(("standard", "long", "smooth"), (2, 3, 5, 9, 17, frames))
    return sweep(scale, [{"kernel": k, "length": frames, "window": w} for k, w in grid])
