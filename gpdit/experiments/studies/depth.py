"""Blocks of the DiT, and steps of the unrolled network, at three condition numbers (Chapter 10)."""

from itertools import product

from gpdit.experiments.network_trial import NetworkTrial
from gpdit.experiments.sweeps import Changes, sweep


def trials(scale: str) -> list[NetworkTrial]:
    networks: list[Changes] = [{"depth": blocks} for blocks in (1, 2, 4, 8)]
    networks += [{"architecture": "unrolled", "depth": k, "steps": 300} for k in (4, 8, 16, 32, 64)]
    kernels = ("short", "standard", "slow")
    return sweep(scale, [net | {"kernel": kernel} for kernel, net in product(kernels, networks)])
