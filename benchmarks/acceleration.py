"""The time of a training step: eager, in bfloat16, compiled, captured, and the reference DiT's.

Run ``python benchmarks/acceleration.py`` on an idle machine. It takes CUDA if there is one.
"""

import time
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import torch
from reference_dit import ReferenceRun
from timing import seconds

from gpdit.devices import choose_device
from gpdit.models import DiT
from gpdit.process import standard_process
from gpdit.randomness import make_generator
from gpdit.ranks import Ranks
from gpdit.training import Recipe
from gpdit.training.denoising import DenoisingSteps
from gpdit.training.examples import Examples


class Size(NamedTuple):
    length: int
    channels: int
    width: int
    depth: int
    batch: int


STEPS = 10
SIZES = {"default": Size(32, 4, 32, 2, 16), "wide": Size(128, 8, 128, 4, 8)}
MODES = ("eager", "bf16", "graph", "reference", "compiled")


def modes_on(device: torch.device) -> list[str]:
    return [mode for mode in MODES if mode != "graph" or device.type == "cuda"]


def stepper(size: Size, mode: str, device: torch.device) -> Callable[[], None]:
    data = standard_process(size.length, size.channels).sample(256, 0).to(device, torch.float32)
    if mode == "reference":
        # Ours noises each sequence twice.
        return ReferenceRun(data, 0, 2 * size.batch).step
    network = DiT(size.length, size.channels, width=size.width, depth=size.depth, seed=0).to(device)
    recipe = Recipe(
        batch_size=size.batch,
        mixed_precision=mode == "bf16",
        compile=mode == "compiled",
        capture=mode == "graph",
    )
    generator = make_generator(0, "steps", device)
    denoising = DenoisingSteps(
        network, Examples.of(data), steps=1000, recipe=recipe, generator=generator, ranks=Ranks()
    )
    numbers = count(1)
    return lambda: denoising.step(next(numbers))


def step_time(size: Size, mode: str, device: torch.device) -> dict[str, float]:
    """The time of a step, and that of the first few, which include compiling or capturing."""
    start, step = time.perf_counter(), stepper(size, mode, device)

    def steps() -> None:
        for _ in range(STEPS):
            step()
        torch.zeros(1, device=device).item()  # This waits for the device.

    steps()
    first = time.perf_counter() - start
    return {"ms_a_step": 1000 * seconds(steps) / STEPS, "start_up_seconds": first}


if __name__ == "__main__":
    chosen = choose_device(None)
    print(f"| network on {chosen.type} | mode | ms a step | start-up, s |\n|---|---|---|---|")
    for name, sizes in SIZES.items():
        for way in modes_on(chosen):
            each, first = step_time(sizes, way, chosen).values()
            print(f"| {name} | {way} | {each:.1f} | {first:.0f} |", flush=True)
