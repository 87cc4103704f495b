"""How the package's networks are conditioned on a context: what is known besides x and t."""

import torch
from torch import Tensor, nn

from gpdit.inputs import count
from gpdit.models.gate import MomentGate
from gpdit.models.layers import linear, time_features
from gpdit.models.network import Network

MOST_FEATURES = 2**16


class ContextNetwork(Network):
    """A network that standardises its context, which may then come in any units."""

    context: "ContextEmbedding"
    context_shift: Tensor
    context_scale: Tensor

    def __init__(self, context_channels: int) -> None:
        super().__init__()
        self.gate: MomentGate | None = None
        self.context_channels = count("context_channels", context_channels, 0, MOST_FEATURES)
        if self.context_channels:
            ones = torch.ones(self.context_channels, dtype=torch.float32)
            self.register_buffer("context_shift", 0 * ones)
            self.register_buffer("context_scale", ones)

    def prepare_context(self, data: Tensor, context: Tensor) -> None:
        spread, mean = torch.std_mean(context.flatten(0, 1), dim=0, correction=0)
        self.context_shift.copy_(mean)
        self.context_scale.copy_(spread.where(spread > 0, 1))

    def standard_context(self, context: Tensor | None) -> Tensor:
        if context is None:
            raise ValueError(f"Pass a context of shape (batch, N, {self.context_channels}).")
        return (context - self.context_shift) / self.context_scale

    def regime_gate(self) -> MomentGate | None:
        return None if self.context_channels else self.gate

    def prepare(self, data: Tensor) -> None:
        if self.gate is not None:
            self.gate.fit(data)

    def embed_conditions(
        self,
        positions: Tensor,
        time: nn.Sequential,
        t: Tensor,
        context: Tensor | None,
        x: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """What is added to each frame's token, and the ``(batch, 1, D)`` condition.

        A gate reads the noisy sequences `x`, and takes a regime in place of a context.
        """
        # The context and the gate join after the first layer, so that the second mixes them with t.
        hidden = time[0](time_features(t))
        if self.context_channels:
            tokens, summary = self.context(self.standard_context(context))
            positions, hidden = positions + tokens, hidden + summary
        if self.gate is not None:
            hidden = self.gate(x, t, hidden, context if self.regime_gate() else None)
        return positions, time[1:](hidden)


class ContextEmbedding(nn.Module):
    """Each frame's context joins its token, and their mean joins the condition.

    The first suits a mask or a clock. The second lets a label change what every block does.
    """

    def __init__(
        self, channels: int, width: int, condition_width: int, generator: torch.Generator
    ) -> None:
        super().__init__()
        self.hidden = nn.Sequential(linear(channels, condition_width, generator), nn.SiLU())
        self.to_tokens = linear(condition_width, width)
        self.to_condition = linear(condition_width, condition_width, generator)

    def forward(self, context: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(context)
        return self.to_tokens(hidden), self.to_condition(hidden.mean(dim=1, keepdim=True))
