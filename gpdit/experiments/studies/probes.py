"""Train DiTs on four kernels, and look inside them with controls (Chapter 9)."""

from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor

from gpdit.experiments.network_trial import NetworkTrial
from gpdit.experiments.problems import named_process
from gpdit.experiments.sweeps import Changes, base_settings, larger_network, seeds
from gpdit.probes import (
    attention_controls,
    attention_maps,
    jacobian_probe,
    resemblance,
    value_products,
)
from gpdit.process import GaussianProcess, lag_matrix
from gpdit.training import DiffusionModel

KERNELS = ("standard", "slow", "smooth", "oscillating")
TIMES = (0.01, 0.1, 1.0, 3.0)
STEPS = {"smoke": 4, "book": 1600, "paper": 12_800}


@dataclass(frozen=True, kw_only=True)
class ProbeTrial(NetworkTrial):
    """A `NetworkTrial` that also probes its DiT, and samples from each snapshot."""

    def measure(self, model: DiffusionModel, gp: GaussianProcess) -> dict[str, float]:
        data = gp.sample(8, self.seed + 1000)
        measured = super().measure(model, gp) | _temporal(model, gp, data)
        for t in TIMES:
            measured |= {f"{k}@t={t:g}": v for k, v in _heads(model, gp, data, t).items()}
        for step in model.snapshots:
            errors = self.paired_errors(model.at_step(step), gp)
            measured |= {f"{name}@step={step}": error for name, error in errors.items()}
        return measured


def _temporal(model: DiffusionModel, gp: GaussianProcess, data: Tensor) -> dict[str, float]:
    """What four matrices say about Γ at t = 1, and about each of the other kernels."""
    belief = jacobian_probe(model, data[:4], t=1.0)
    truths = {kernel: named_process(kernel, gp.length).temporal_cov for kernel in KERNELS}
    rows = attention_controls(model, data, truths).resemblances | {
        "jacobian": {k: resemblance(belief.temporal_cov, truth) for k, truth in truths.items()}
    }
    return {
        f"{name}~{kernel}": value for name, row in rows.items() for kernel, value in row.items()
    } | {
        "jacobian_temporal": _distance(belief.temporal_cov, gp.temporal_cov),
        "jacobian_spatial": _distance(belief.spatial_cov, gp.spatial_cov),
    }


def _heads(model: DiffusionModel, gp: GaussianProcess, data: Tensor, t: float) -> dict[str, float]:
    """Weights and value products at time `t`, apart and multiplied together."""
    maps, products = attention_maps(model, data, t).mean(dim=0), value_products(model, t)
    direct, lags = torch.einsum("lhij,lhbc->ijbc", maps, products), lag_matrix(gp.length)
    exact = -gp.covariance(t).inverse().view(*gp.shape, *gp.shape).transpose(1, 2)
    spatial = gp.spatial_cov

    def cosine(matrices: Tensor, reference: Tensor) -> float:
        """The mean over `matrices` of the absolute cosine, weighted by their squared norms."""
        inner, sizes = (matrices * reference).sum((-2, -1)), matrices.norm(dim=(-2, -1))
        return ((inner.abs() * sizes).sum() / sizes.square().sum() / reference.norm()).item()

    return {
        "attention": resemblance(maps.mean((0, 1)), gp.temporal_cov),
        "values~spatial": cosine(products, spatial),
        "values~inverse": cosine(products, spatial.inverse()),
        "values~identity": cosine(products, torch.eye(gp.channels).double()),
        "direct_error": _distance(direct[lags > 0], exact[lags > 0]),
    }


def _distance(matrix: Tensor, truth: Tensor) -> float:
    return (torch.dist(matrix, truth) / truth.norm()).item()


def trials(scale: str) -> list[NetworkTrial]:
    steps = STEPS[scale]
    course = tuple(sorted({0} | {steps >> halvings for halvings in range(7)}))
    shared: Changes = base_settings(scale) | larger_network(scale, {}) | {"steps": steps}
    return [
        ProbeTrial(
            **shared,
            kernel=kernel,
            seed=seed,
            snapshots=course if kernel == "standard" else (0,),
            checkpoint=kernel if seed == 0 else None,
        )
        for seed, kernel in product(seeds(scale), KERNELS[:1] if scale == "smoke" else KERNELS)
    ]
