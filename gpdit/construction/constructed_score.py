"""A hand-built transformer as a score, which refuses inputs that it was not built for."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from gpdit.construction.plan import Plan
from gpdit.construction.transformer import Size, Snapshot
from gpdit.diffusion.schedule import batch_times, is_before
from gpdit.diffusion.score import cast_like
from gpdit.inputs import Array, as_sequences


class ConstructedScore(nn.Module):
    """What `construct_transformer` returns: an encoder and a plain transformer (Chapter 5).

    Attributes:
        encoder: The `Encoder`.
        transformer: The `Transformer`, which maps tokens to the score.
        style: The name of the construction.
        steps: K, the number of descent steps.
        window: J, the number of lags.
        method: ``"gd"`` or ``"momentum"``.
        tol: The promised tolerance, or None if the steps were given.
        t0: The smallest diffusion time that it is sized for.
        radius: The largest ‖x − αμ‖ that it takes. It may be infinite.
    """

    canary: Tensor

    def __init__(
        self, style: str, plan: Plan, steps: int, allowance: float, tol: float | None
    ) -> None:
        super().__init__()
        self.encoder, self.transformer = plan.build(steps, allowance)
        self.plan, self.style, self.steps, self.tol = plan, style, steps, tol
        self.window, self.method = plan.truncation.window, plan.method
        self.extent = plan.truncation.gp.extent
        self.t0, self.radius = plan.t0, plan.radius
        self.register_buffer("canary", torch.tensor(math.pi, dtype=torch.float64), persistent=False)

    def __repr__(self) -> str:
        return (
            f"ConstructedScore(style={self.style!r}, steps={self.steps}, window={self.window}, "
            f"method={self.method!r})"
        )

    def forward(self, x: Array, t: Array) -> Tensor:
        """The network's estimate of the score, computed in float64 and cast to the dtype of x."""
        x = as_sequences("x", x, self.plan.truncation.gp.shape)
        return cast_like(self.transformer(self.encode(x, t)), x)

    def encode(self, x: Array, t: Array) -> Tensor:
        """The tokens ``(batch, N, D)`` that the first block receives."""
        weight = self.transformer.read_out
        # Casting back to float64 does not bring the lost digits back.
        if weight.dtype != torch.float64 or self.canary.item() != math.pi:
            raise ValueError(
                "The weights were rounded below float64, and no longer tell the lags apart well "
                "enough. Build the network again and leave its dtype alone: x may be any dtype."
            )
        x = as_sequences("x", x, self.plan.truncation.gp.shape).to(weight)
        times = batch_times(t, x)
        earliest = times.min().item()
        early = is_before(earliest, self.t0)
        if early and (self.tol is not None or self.plan.approximate):
            raise too_early(earliest, self.t0)
        self.plan.truncation.require_convergence(earliest)
        tokens = self.encoder(x, times)
        slots = self.transformer.slots.unpack(tokens)
        # Product heads take scalars of up to twice their limit.
        if early and slots["eta"].max() > 1.99 * self.plan.scalar_limit:
            raise too_early(earliest, self.t0)
        size = slots["residual"].flatten(1).norm(dim=1).max().item()
        if size > self.radius * (1 + 1e-12):
            raise ValueError(
                f"x lies {size:.4g} from the mean, beyond radius={self.radius:.4g}. Build the "
                "network with a larger radius, or with style='exact' and none."
            )
        return tokens

    def trace(self, x: Array, t: Array) -> Iterator[Snapshot]:
        """A `Snapshot` of every slot and attention map, for each block in turn."""
        return self.transformer.trace(self.encode(x, t))

    def size(self) -> Size:
        """The `Size`: blocks, heads, width, parameters and the largest weight."""
        return self.transformer.size()


def too_early(t: float, t0: float) -> ValueError:
    return ValueError(
        f"t={t:g} is below t0={t0:g}, the smallest time that this network is sized for. "
        "Build it with a smaller t0."
    )
