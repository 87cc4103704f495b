"""The gate of Chapter 17 on data that is no mixture of ours: the weather, the ball, and filling."""

import time
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

import torch
from torch import Tensor

from gpdit.data.ball import ball_paths
from gpdit.diffusion import Normalisation
from gpdit.diffusion.schedule import T0
from gpdit.evaluation.motion import clip_quality
from gpdit.experiments.studies import weather
from gpdit.experiments.studies.filling import FillingTrial
from gpdit.experiments.studies.video import encode_paths
from gpdit.experiments.sweeps import seeds
from gpdit.filling.networks import GapDiT, new_network
from gpdit.filling.training import train_filler
from gpdit.frames import Frame
from gpdit.models.gate import MomentGate, is_overdispersed
from gpdit.randomness import make_generator
from gpdit.records.masks import Outages
from gpdit.records.record import Record
from gpdit.tables.output.grid import regular_grid
from gpdit.training import DiffusionModel, pretrained_autoencoder, train
from gpdit.training.objective import denoising_losses, draw_batch


class _CompletionGate(MomentGate):
    """A filler's x is only a residual, so this reads the completion that follows it."""

    def forward(self, x: Tensor, t: Tensor, hidden: Tensor, regime: Tensor | None = None) -> Tensor:
        d = self.moments.frame.size
        return super().forward(x[..., d : 2 * d], torch.full_like(t, T0), hidden)


@dataclass(frozen=True, kw_only=True)
class GateTrial:
    """Train with a gate or with none, and test on later dates or on fresh clips.

    Attributes:
        record: ``"weather"``, ``"ball"`` or ``"fill"``.
        seed: Fixes the data and the training. Both networks of one seed see the same.
        samples: The clips to generate, or the most windows to fill.
    """

    record: str
    gate: bool
    seed: int
    length: int = 32
    steps: int = 3000
    samples: int = 512

    def run(self, device: str = "cpu") -> dict[str, float]:
        """The measurements, which docs/formats.md describes."""
        start = time.process_time()
        measured = {"weather": self._weather, "ball": self._ball, "fill": self._fill}[self.record]
        return measured(device) | {"cpu_seconds": time.process_time() - start}

    def _weather(self, device: str) -> dict[str, float]:
        earlier, later = weather.weather_table().split(weather.FIRST_TEST_DATE)
        model = self._trained(earlier, device, length=self.length)
        return self._losses(model, later.windows(self.length), earlier.windows(self.length, 1))

    def _ball(self, device: str) -> dict[str, float]:
        autoencoder = pretrained_autoencoder(device)
        paths = ball_paths(9 * self.samples, self.length // 2, self.seed)
        fresh, seen = encode_paths(autoencoder, paths).tensor_split([self.samples])
        model = self._trained(seen, device)
        # Both networks get the sampler that one with a gate would choose.
        drawn = model.sample(self.samples, self.seed, method="dpm", denoise=True)
        return self._losses(model, fresh, seen) | asdict(clip_quality(autoencoder.decode(drawn)))

    def _fill(self, device: str) -> dict[str, float]:
        earlier, later = weather.weather_table().split(weather.FIRST_TEST_DATE)

        def network(length: int, channels: int, width: int, depth: int, seed: int | None) -> GapDiT:
            plain, windows = (
                new_network(length, channels, width, depth, seed),
                earlier.windows(length, 1),
            )
            if self.gate:
                generator = make_generator(seed, "gate weights")
                plain.gate = _CompletionGate(length, Frame((channels,)), width, generator)
                plain.gate.fit(Normalisation.fit(windows).standardise(windows))
            return plain

        observed = torch.stack(list(weather.tasks(self.length).values()))
        filler = train_filler(
            regular_grid(earlier).record,
            earlier.names,
            self.length,
            outages=Outages(Record.of(torch.where(observed, 0, torch.nan))),
            steps=self.steps // 2,
            seed=self.seed,
            device=device,
            builder=network,
        )
        judge = FillingTrial(length=self.length, windows=self.samples)
        skills = judge.fill_skills(filler, later, make_generator(self.seed, "study"))
        return {f"crps:{task}": skills[f"crps:{task}:dit"] for task in weather.tasks()}

    def _trained(self, data: Any, device: str, **keywords: Any) -> DiffusionModel:
        settings: dict[str, Any] = {
            "steps": self.steps,
            "seed": self.seed,
            "options": {"gate": self.gate},
        }
        return train(data, device=device, progress=False, **settings | keywords)

    @torch.no_grad()
    def _losses(self, model: DiffusionModel, unseen: Tensor, seen: Tensor) -> dict[str, float]:
        """The denoising loss on `unseen`, and whether `train` would choose a gate for `seen`."""
        clean = model.normalisation.standardise(unseen).to(model.first_weight)
        copies = clean.repeat(max(1, 16 * self.samples // len(clean)), 1, 1)
        batch = draw_batch(copies, make_generator(0, "test loss"))
        return {
            "test_loss": denoising_losses(model.network, batch).mean().item(),
            "overdispersed": float(is_overdispersed(seen, model.frame, model.normalisation)),
        }


def trials(scale: str) -> list[GateTrial]:
    records = ("weather", "ball", "fill")
    if scale == "smoke":
        return [
            GateTrial(record=r, gate=True, seed=0, length=8, steps=2, samples=10) for r in records
        ]
    steps = 12_000 if scale == "paper" else GateTrial.steps
    runs = product(seeds(scale), records, (False, True))
    return [
        GateTrial(record=record, gate=gate, seed=seed, steps=steps) for seed, record, gate in runs
    ]
