"""The default recipe, and what the weighting and the sink are each worth (Chapter 10)."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, ClassVar

from gpdit.diffusion import Score
from gpdit.evaluation import girsanov_integral, paired_samples, score_error
from gpdit.experiments.network_trial import NetworkTrial
from gpdit.experiments.sweeps import Changes, base_settings, seeds
from gpdit.process import GaussianProcess
from gpdit.training import DiffusionModel, Recipe


@dataclass(frozen=True, kw_only=True)
class RecipeTrial(NetworkTrial):
    """A `NetworkTrial` of the default length, which chooses its `weighting` and `sink`."""

    n: int = 8192
    steps: int | None = None
    weighting: str = "dt"
    sink: bool = True
    revisions: ClassVar[int] = 0

    def recipe(self) -> Recipe:
        return replace(super().recipe(), weighting=self.weighting)

    def options(self) -> dict[str, Any]:
        return super().options() | ({"sink": self.sink} if self.architecture == "dit" else {})

    def measure(self, model: DiffusionModel, gp: GaussianProcess) -> dict[str, float]:
        steps = {"steps_taken": model.history.steps[-1]}
        return super().measure(model, gp) | steps | self._variances_and_integral(model, gp)

    def sample_measures(self, score: Score, gp: GaussianProcess) -> dict[str, float]:
        """The measurements that need no history of training."""
        error = {"score_error": score_error(score, gp, n=self.samples)}
        return error | self.paired_errors(score, gp) | self._variances_and_integral(score, gp)

    def _variances_and_integral(self, score: Score, gp: GaussianProcess) -> dict[str, float]:
        ours, exact = paired_samples(score, gp, self.samples, seed=self.seed)
        ratios = ours.var(dim=0).sum(dim=1) / exact.var(dim=0).sum(dim=1)
        quarter = self.length // 4
        return {
            "girsanov": girsanov_integral(score, gp, n=max(256, 8 * self.samples))[0],
            "variance_at_ends": ratios[[0, -1]].mean().item(),
            "variance_in_middle": ratios[quarter:-quarter].mean().item(),
        }


def trials(scale: str) -> list[RecipeTrial]:
    remedies = product(("sigma", "dt"), (False, True))
    long: Changes = {"kernel": "long", "length": 128}
    changes: list[Changes] = [long | {"weighting": w, "sink": sink} for w, sink in remedies]
    if scale == "smoke":
        return [RecipeTrial(**change | base_settings(scale)) for change in changes[::3]]
    changes += [long | {"architecture": "unet", "levels": 5, "sink": False}]
    changes += [long | {"kernel": "echo"}]
    base: Changes = base_settings(scale) | {"steps": None}
    return [RecipeTrial(**base | change, seed=s) for s, change in product(seeds(scale), changes)]
