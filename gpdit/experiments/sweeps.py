"""What the studies share at each scale: the seeds, and the settings of a sweep."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from gpdit.experiments.network_trial import NetworkTrial
from gpdit.models.unet import matching_width

Changes = dict[str, Any]
PAPER_WIDTH = 128


def seeds(scale: str) -> range:
    return range(1 if scale == "smoke" else 3)


def base_settings(scale: str) -> Changes:
    """What all trials at this scale share, unless they change it."""
    if scale == "paper":
        return {"length": 128, "channels": 8, "n": 100_000, "steps": 6400, "batch_size": 256}
    if scale == "smoke":
        return {"length": 8, "channels": 2, "n": 32, "steps": 2, "frames": 64}
    return {}


def larger_network(scale: str, change: Changes) -> Changes:
    """At the paper's scale the DiT is wider, and so is the UNet, to keep their sizes equal."""
    widths = {"dit": PAPER_WIDTH, "unet": matching_width(PAPER_WIDTH, change.get("levels", 3))}
    width = widths.get(change.get("architecture", "dit"))
    return {"width": width} if scale == "paper" and width else {}


def sweep(scale: str, changes: Sequence[Changes]) -> list[NetworkTrial]:
    """Each of `changes` with each seed. A smoke test takes the first and the last, at its size."""
    base = base_settings(scale)
    if scale == "smoke":
        return [NetworkTrial(**change | base) for change in (changes[0], changes[-1])]
    return [
        NetworkTrial(**base | larger_network(scale, change) | change, seed=seed)
        for seed, change in product(seeds(scale), changes)
    ]
