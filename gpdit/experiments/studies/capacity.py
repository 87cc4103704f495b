"""The width of queries and keys against that of values and feed-forward layers (Chapter 10)."""

from itertools import product

from gpdit.experiments.network_trial import NetworkTrial
from gpdit.experiments.sweeps import Changes, sweep


def trials(scale: str) -> list[NetworkTrial]:
    widths = [(key, 32) for key in (8, 16, 32, 64)] + [(32, value) for value in (4, 8, 16, 64)]
    changes: list[Changes] = [
        {"kernel": kernel, "channels": 8, "key_width": key, "value_width": value}
        for kernel, (key, value) in product(("standard", "smooth"), widths)
    ]
    changes += [{"kernel": "echo", "length": 128, "key_width": key} for key in (8, 32, 128)]
    return sweep(scale, changes)
