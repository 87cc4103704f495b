"""The DiT and the UNet against their seconds (Chapter 10). Run it on an idle machine."""

from itertools import product
from typing import Any

from gpdit.experiments.network_trial import NetworkTrial
from gpdit.experiments.studies.equal_size import DIT, UNET
from gpdit.experiments.sweeps import Changes, base_settings, sweep


def trials(scale: str) -> list[NetworkTrial]:
    usual: Any = base_settings(scale).get("steps", NetworkTrial.steps)
    problems: list[Changes] = [{}, {"kernel": "long", "length": 128}]
    grid = product(problems, (usual // 4, 3 * usual // 4, 9 * usual // 4), (DIT, UNET))
    return sweep(scale, [problem | net | {"steps": steps} for problem, steps, net in grid])
