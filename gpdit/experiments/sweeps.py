"""What the studies share at each scale: the seeds, and the settings of a sweep."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from gpdit.experiments.network_trial import NetworkTrial

Changes = dict[str, Any]


def seeds(scale: str) -> range:
    return range(1 if scale == "smoke" else 3)


def base_settings(scale: str) -> Changes:
    """What all trials at this scale share, unless they change it."""
    if scale == "paper":
        return {"length": 128, "channels": 8, "n": 100_000, "steps": 6400, "batch_size": 64}
    if scale == "smoke":
        return {"length": 8, "channels": 2, "n": 32, "steps": 2, "frames": 64}
    return {}


def sweep(scale: str, changes: Sequence[Changes]) -> list[NetworkTrial]:
    """Each of `changes` with each seed. A smoke test takes the first and the last, at its size."""
    base = base_settings(scale)
    if scale == "smoke":
        return [NetworkTrial(**change | base) for change in (changes[0], changes[-1])]
    return [
        NetworkTrial(**base | change, seed=seed) for seed, change in product(seeds(scale), changes)
    ]
