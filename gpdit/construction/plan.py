"""What every construction must know before it writes a weight: ranges and limits (Chapter 5)."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import torch

from gpdit.construction.encoder import Encoder
from gpdit.construction.slots import Slots
from gpdit.construction.transformer import Transformer
from gpdit.diffusion.schedule import HORIZON
from gpdit.process import FieldProcess, GaussianProcess, lag_products
from gpdit.unrolling import Truncation
from gpdit.unrolling.descent import coefficients

EPSILON = torch.finfo(torch.float64).eps
MAX_BLOCKS = 10**6
MAX_PARAMETERS = 5 * 10**7


def default_radius(gp: GaussianProcess | FieldProcess) -> float:
    """A bound on ‖x − αμ‖ that a noisy sequence breaks with probability below e⁻³², at any t.

    It also covers the white noise that the samplers start from.
    """
    variances = gp.spectrum()
    typical = math.sqrt(max(variances.sum().item(), len(variances)))
    spread = math.sqrt(max(variances[-1].item(), 1))
    return typical + 8 * spread + math.exp(-HORIZON / 2) * gp.mean.norm().item()


@dataclass(frozen=True)
class Plan(ABC):
    """The iteration that a network is to run, and bounds that hold for every t ≥ `t0`."""

    truncation: Truncation
    method: str
    t0: float
    radius: float

    methods: ClassVar[tuple[str, ...]]
    approximate: ClassVar[bool]  # Whether it multiplies with hats, whose range is finite.

    @abstractmethod
    def step_rounding(self) -> float:
        """An estimate of the error that float64 adds to one step, relative to the score."""

    @abstractmethod
    def build(self, steps: int, allowance: float) -> tuple[Encoder, Transformer]:
        """The network for `steps` steps, whose approximations cost at most `allowance` in all."""

    def slots(self, **own: int) -> Slots:
        """The slots that every construction has, followed by its `own`."""
        d = self.truncation.gp.channels
        scalars = {"one": 1, "eta": 1, "eta_alpha2": 1, "eta_sigma2": 1}
        return Slots(residual=d, score=d, position=2, **scalars, **own)

    @cached_property
    def eta(self) -> float:
        """The step size at t0."""
        return coefficients(*self.truncation.extremes(self.t0), self.method)[0].item()

    @property
    def scalar_limit(self) -> float:
        """w_max, which bounds η, ηα², ησ² and β."""
        return max(1.0, self.eta)

    @property
    def gain(self) -> float:
        """1/(η ā_min): how far an error that is made at every step moves the result."""
        return 1 / (self.eta * self.truncation.extremes(self.t0)[0].item())

    @property
    def correlations(self) -> torch.Tensor:
        """γ(0), …, γ(J − 1)."""
        return self.truncation.gp.correlations[: self.truncation.window]

    @cached_property
    def spatial_norm(self) -> float:
        """‖Σ‖₂."""
        return torch.linalg.eigvalsh(self.truncation.gp.spatial_cov)[-1].item()

    @property
    def score_rounding(self) -> float:
        """The rounding error of one inner product of positions."""
        return EPSILON * lag_products(self.truncation.gp.length)[0].item()

    def ramp_rounding(self, slopes: torch.Tensor) -> float:
        """The relative error that rounding gives a step, in ramps with these slopes by lag."""
        frames_seen = 2 * torch.arange(len(slopes)) + 3
        matrix_error = self.score_rounding * (slopes.abs() * frames_seen).sum().item()
        return self.eta * self.spatial_norm * matrix_error


def require_buildable(slots: Slots, blocks: int, heads: int, units: int) -> None:
    """Refuse a network past the limits. `heads` and `units` count those with their own weights."""
    channels = slots.sizes["score"]
    parameters = slots.width * (heads * (6 + 2 * channels) + 2 * units + channels) + units
    if blocks > MAX_BLOCKS or parameters > MAX_PARAMETERS:
        raise ValueError(
            f"This network is too large to build: {blocks:,} blocks of width {slots.width:,}, and "
            f"about {parameters:,} parameters. The limits are {MAX_BLOCKS:,} blocks and "
            f"{MAX_PARAMETERS:,} parameters. Use style='exact' with method='momentum', a larger "
            "tol or t0, or fewer steps, lags or channels."
        )
