"""What noise in the gradient does to wide modes and to a rare regime (Chapter 10)."""

import time
from dataclasses import dataclass
from itertools import product
from typing import Any

import torch
from torch import Tensor

from gpdit.diffusion import Normalisation, Score
from gpdit.diffusion.schedule import signal_and_noise
from gpdit.experiments.problems import named_process
from gpdit.experiments.studies.recipe import RecipeTrial
from gpdit.experiments.sweeps import Changes, base_settings, seeds
from gpdit.inputs import one_of
from gpdit.randomness import make_generator
from gpdit.ranks import Ranks
from gpdit.training import DiffusionModel, Recipe, train
from gpdit.training.denoising import DenoisingSteps
from gpdit.training.examples import Examples
from gpdit.training.objective import Batch

# What each method changes in the default recipe. The last also has the exact score as its target.
METHODS: dict[str, Changes] = {
    "plain": {"references": None, "lateness": 0.0},
    "averaged": {"lateness": 0.0},
    "late": {"references": None},
    "default": {},
    "exact": {"references": None, "lateness": 0.0},
}
RARE_SHARE, DROP = 0.04, 8.0


class _ExactSteps(DenoisingSteps):
    """The control: noisy sequences as usual, with a target that has no noise."""

    score: Score

    def draw(self, step: int = 0) -> Batch:
        batch = super().draw(step)
        signal, noise = signal_and_noise(batch.t[:, None, None])
        x = signal * batch.clean + noise * batch.z
        z = -noise * self.score(x, batch.t).to(x)
        return batch._replace(clean=(x - noise * z) / signal, z=z)


@dataclass(frozen=True, kw_only=True)
class NoiseTrial:
    """The default DiT on a named process, trained by one of `METHODS`."""

    method: str
    kernel: str = "long"
    length: int = 128
    channels: int = 4
    n: int = 8192
    seed: int = 0
    steps: int | None = None
    batch_size: int | None = None
    frames: int = 16_384

    def run(self, device: str = "cpu") -> dict[str, float]:
        gp = named_process(self.kernel, self.length, self.channels)
        data, start = gp.sample(self.n, self.seed), time.process_time()
        if self.method == "exact":
            model = self._taught(gp.score, data, device)
        else:
            model = self._trained(data, device)
        measured = {"cpu_seconds": time.process_time() - start}
        yardstick = RecipeTrial(length=self.length, seed=self.seed, frames=self.frames)
        measured |= yardstick.sample_measures(model, gp)
        network: Any = model.network
        frequencies = network.log_frequencies.exp().tolist()
        return measured | {f"frequency@pair={k}": value for k, value in enumerate(frequencies)}

    def _recipe(self) -> Recipe:
        return Recipe(batch_size=self.batch_size, **METHODS[one_of("method", self.method, METHODS)])

    def _trained(self, data: Tensor, device: str, **options: Any) -> DiffusionModel:
        settings: Changes = {"recipe": self._recipe(), "options": options, "progress": False}
        return train(data, "dit", self.steps, False, self.seed, device, **settings)

    def _taught(self, score: Score, data: Tensor, device: str) -> DiffusionModel:
        units = Normalisation.identity(self.channels)
        model = DiffusionModel("dit", (self.length, self.channels), units, {}, self.seed).to(device)
        steps = self.steps or model.network.most_default_steps
        denoising = _ExactSteps(
            model.network,
            Examples.of(data.to(device, torch.float32)),
            steps=steps,
            recipe=self._recipe(),
            generator=make_generator(self.seed, "training", device),
            ranks=Ranks(),
        )
        denoising.score = score
        for step in range(1, steps + 1):
            denoising.step(step)
        return model


@dataclass(frozen=True, kw_only=True)
class RegimeTrial(NoiseTrial):
    """In 4% of the sequences, the first channel lies eight standard deviations lower.

    The DiT has a Gaussian start, as it would on a table.
    """

    kernel: str = "slow"
    length: int = 32
    frames: int = 128_000

    def run(self, device: str = "cpu") -> dict[str, float]:
        data = named_process(self.kernel, self.length, self.channels).sample(self.n, self.seed)
        data[: round(RARE_SHARE * self.n), :, 0] -= DROP
        data = (data - data.mean((0, 1))) / data.std((0, 1))
        start = time.process_time()
        model = self._trained(data, device, gaussian_start=True)
        seconds = time.process_time() - start
        ours, real = model.sample(self.frames // self.length, self.seed)[..., 0], data[..., 0]
        between = real[: round(RARE_SHARE * self.n)].mean() / 2 + real.median() / 2
        return {
            "cpu_seconds": seconds,
            "rare_share": (ours.mean(dim=1) < between).double().mean().item(),
            "spread": (ours.std() / real.std()).item(),
        }


def trials(scale: str) -> list[NoiseTrial]:
    base = base_settings(scale)
    if scale == "smoke":
        return [NoiseTrial(method=method, **base) for method in ("exact", "default")]
    runs = [(method, "long", seed) for method, seed in product(METHODS, seeds(scale))]
    runs += [("default", "long", seed) for seed in (3, 4)]
    runs += [("default", "echo", seed) for seed in seeds(scale)]
    return [NoiseTrial(method=m, kernel=kernel, seed=seed, **base) for m, kernel, seed in runs]


def regime_trials(scale: str) -> list[RegimeTrial]:
    base = base_settings(scale)
    if scale == "smoke":
        base["n"] = 80
        return [RegimeTrial(method="default", **base)]
    base.pop("length", None)
    runs = product(("plain", "averaged", "late", "default"), seeds(scale))
    return [RegimeTrial(method=method, seed=seed, **base) for method, seed in runs]
