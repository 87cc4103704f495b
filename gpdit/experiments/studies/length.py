"""Longer sequences, with full and with windowed attention (Chapter 10)."""

from itertools import product

from gpdit.experiments.network_trial import NetworkTrial
from gpdit.experiments.sweeps import sweep


def trials(scale: str) -> list[NetworkTrial]:
    lengths = (16, 32, 64, 128, 256, *(512, 1024) * (scale == "paper"))
    return sweep(scale, [{"length": n, "window": w} for w, n in product((None, 8), lengths)])
