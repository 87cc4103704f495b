"""Networks on mixtures, with a gate and without, and when their samples commit (Chapter 17)."""

import time
from dataclasses import dataclass
from itertools import product
from typing import Any

import torch

from gpdit.data.mixtures import named_mixture
from gpdit.diffusion import sample, sample_path
from gpdit.diffusion.law import noisy_draws
from gpdit.diffusion.schedule import T0, measuring_times
from gpdit.evaluation import score_error
from gpdit.experiments.agreement import AgreementDiT
from gpdit.experiments.sweeps import seeds
from gpdit.files import Folder
from gpdit.probes import implied_posterior, posterior_read_out
from gpdit.process import Mixture
from gpdit.randomness import make_generator
from gpdit.training import DiffusionModel, train

STEPS = {"book": None, "paper": 50_000}
# Clips get fewer steps of the sampler than the default, to save time.
SAMPLER_STEPS, CLIP_STEPS, PATH_STEPS, PROBE_TIME = 100, 20, 30, 0.5
SNAPSHOTS = (0, 12, 25, 50, 100, 200, 400, 800, 1600)
# With no gate, and with about as many weights as a network has with either gate.
LARGER = {"dit": {"feed_forward_width": 104}, "spacetime": {"depth": 10}}


@dataclass(frozen=True, kw_only=True)
class MixtureTrial:
    """Everything that decides one run on a `named_mixture`.

    Attributes:
        network: ``"default"``, or ``"plain"`` for that with no gate, ``"larger"`` for that with
            more weights, or ``"agreement"`` for an `AgreementDiT`. All take the same steps.
        seed: Fixes the data and the training. Networks with one seed see the same data.
        points: The sequences to measure on at each time.
        samples: Those to generate, for the share of each law.
        checkpoint: The name under which `reproduce` saves the model, if it does.
    """

    law: str
    network: str
    seed: int
    n: int = 16_384
    length: int | None = None
    steps: int | None = None
    points: int = 256
    samples: int = 0
    checkpoint: str | None = None

    def run(self, device: str = "cpu", out: Folder | None = None) -> dict[str, float]:
        """The measurements, which docs/formats.md describes. The model is saved in `out`."""
        law = named_mixture(self.law, self.length)
        data, start = law.sample(self.n, self.seed), time.process_time()
        model = train(data, seed=self.seed, device=device, progress=False, **self._settings(law))
        measured = {
            "cpu_seconds": time.process_time() - start,
            "parameters": sum(weight.numel() for weight in model.parameters()),
            "gate": float(bool(model.options.get("gate"))),
            "chosen_step": model.history.chosen_step,
            "score_error": score_error(model, law, n=self.points),
        }
        seen = law.standardised(model.normalisation)
        measured |= self._learning(model, seen) | self._beliefs(model, law, seen)
        if self.samples:
            measured |= self._shares(model, seen)
        if out is not None:
            model.snapshots.clear()
            model.save(out)
        return measured

    def _settings(self, law: Mixture) -> dict[str, Any]:
        usual = "spacetime" if law.frame.is_picture else "dit"
        steps = self.steps or (2500 if usual == "spacetime" and self.network != "default" else None)
        settings = {"steps": steps, "snapshots": [k for k in SNAPSHOTS if k < (steps or 2000)]}
        if self.network == "agreement":
            return settings | {"architecture": AgreementDiT}
        options = {"plain": {"gate": False}, "larger": {"gate": False, **LARGER[usual]}}
        return settings | {"options": options.get(self.network)}

    def _learning(self, model: DiffusionModel, seen: Mixture) -> dict[str, float]:
        """The distances from the truth and from the best Gaussian, in units of the true score."""
        times = measuring_times().repeat_interleave(max(1, self.points // 4))
        x = noisy_draws(seen, times, make_generator(0, "learning curves"))
        exact, gaussian = seen.score(x, times), seen.best_gaussian().score(x, times)

        def distance(first: torch.Tensor, second: torch.Tensor) -> float:
            squares = ((first - second).square(), exact.square())
            wrong, size = (z.reshape(len(measuring_times()), -1).sum(dim=1) for z in squares)
            return (wrong / size).mean().item()

        measured = {"gaussian": distance(gaussian, exact)}
        models = {step: model.at_step(step) for step in model.snapshots if step}
        for step, one in (models | {model.history.chosen_step: model}).items():
            found = one(x, times)
            measured[f"from_truth@step={step}"] = distance(found, exact)
            measured[f"from_gaussian@step={step}"] = distance(found, gaussian)
        return measured

    def _beliefs(self, model: DiffusionModel, law: Mixture, seen: Mixture) -> dict[str, float]:
        """What the tokens and the output say of the posterior, and two controls."""
        n = min(8 * self.points, 512)
        read_outs = {
            "trained": posterior_read_out(model, law, PROBE_TIME, n),
            "untrained": posterior_read_out(model.at_step(0), law, PROBE_TIME, n),
            "shuffled": posterior_read_out(model, law, PROBE_TIME, n, shuffled=True),
        }
        measured = {
            f"{name}@block={block}": value
            for name, values in read_outs.items()
            for block, value in enumerate(values.tolist())
        }
        x = noisy_draws(seen, torch.full((n,), PROBE_TIME), make_generator(0, "beliefs"))
        exact = seen.posterior(x, PROBE_TIME)
        miss = (implied_posterior(model, law, x, PROBE_TIME) - exact).square().sum()
        return measured | {"implied": 1 - (miss / (exact - law.weights).square().sum()).item()}

    def _shares(self, model: DiffusionModel, seen: Mixture) -> dict[str, float]:
        """Each law's share over its weight, with regimes drawn first, and by the score alone."""
        steps = CLIP_STEPS if seen.frame.is_picture else SAMPLER_STEPS
        with_regimes = model.sample(self.samples, self.seed, steps=steps)
        drawn = {"share": model.normalisation.standardise(with_regimes)}
        if self.law in ("sensors", "skies"):
            drawn["score_share"] = sample(model, with_regimes.shape, steps, seed=self.seed).cpu()
        return {
            f"{name}@law={k}": ratio
            for name, x in drawn.items()
            for k, ratio in enumerate((seen.posterior(x, T0).mean(dim=0) / seen.weights).tolist())
        }


@dataclass(frozen=True, kw_only=True)
class CommitmentTrial:
    """When the samples of a network that has learned two rhythms take the law that they keep."""

    length: int
    seed: int
    n: int = 4096
    steps: int = 1200
    samples: int = 1024

    def run(self, device: str = "cpu") -> dict[str, float]:
        """At each time, the share of samples whose likelier law is not yet their last."""
        law = named_mixture("two-rhythms", self.length)
        data = law.sample(self.n, self.seed)
        model = train(data, "dit", self.steps, False, self.seed, device, progress=False)
        measured = {"score_error": score_error(model, law, n=max(2, self.samples // 8))}
        path = sample_path(model, (self.samples, *law.shape), PATH_STEPS, "dpm", seed=self.seed)
        guesses = {t: law.posterior(y, t).argmax(dim=1) for t, y in path}
        for t, guess in guesses.items():
            measured[f"undecided@t={t:.4g}"] = (guess != guesses[T0]).double().mean().item()
        return measured


def trials(scale: str) -> list[MixtureTrial]:
    """The default on three laws and on two that it was not tuned on, then the controls."""
    if scale == "smoke":
        small: dict[str, Any] = {"seed": 0, "n": 16, "length": 2, "steps": 2, "points": 2}
        return [
            MixtureTrial(law="six-kernels", network="larger", samples=2, **small),
            MixtureTrial(law="two-winds", network="agreement", **small),
        ]
    samples = {"six-kernels": 4096, "two-winds": 256, "eight-winds": 1024}
    samples |= {"sensors": 2048, "skies": 512}
    runs = [(law, "default") for law in samples]
    runs += [("six-kernels", "plain"), ("six-kernels", "larger")]
    runs += product(("two-winds", "eight-winds"), ("larger", "agreement"))
    return [
        MixtureTrial(
            law=law,
            network=network,
            seed=seed,
            steps=STEPS[scale],
            points=256 if law in ("six-kernels", "sensors") else 32,
            samples=samples[law] * (network == "default"),
            checkpoint="winds" if (law, network, seed) == ("eight-winds", "default", 0) else None,
        )
        for seed, (law, network) in product(seeds(scale), runs)
    ]


def commitment_trials(scale: str) -> list[CommitmentTrial]:
    if scale == "smoke":
        return [CommitmentTrial(length=4, seed=0, n=16, steps=2, samples=2)]
    steps = STEPS[scale] or CommitmentTrial.steps
    runs = product(seeds(scale), (32, 64, 128))
    return [CommitmentTrial(length=length, seed=seed, steps=steps) for seed, length in runs]
