"""A plain transformer: blocks, a read-out, and ways to look inside (Chapter 5)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

from torch import Tensor, nn

from gpdit.construction.layers import Attention, FeedForward
from gpdit.construction.slots import Slots


class Block(nn.Module):
    """Attention, then a feed-forward layer. A layer that is None has zero weights."""

    def __init__(
        self, attention: Attention | None = None, feed_forward: FeedForward | None = None
    ) -> None:
        super().__init__()
        self.attention, self.feed_forward = attention, feed_forward

    def attend(self, y: Tensor) -> Tensor:
        """The tokens after attention alone."""
        return y if self.attention is None else self.attention(y)

    def forward(self, y: Tensor) -> Tensor:
        y = self.attend(y)
        return y if self.feed_forward is None else self.feed_forward(y)


@dataclass(frozen=True)
class Size:
    """How large a transformer is.

    Attributes:
        blocks: The depth, counting every repeat of a shared block.
        heads: The most heads in one block.
        width: D, the size of a token.
        parameters: The stored weights, zeros included. Shared blocks count once.
        largest_weight: The largest magnitude among them.
    """

    blocks: int
    heads: int
    width: int
    parameters: int
    largest_weight: float


@dataclass(frozen=True)
class Snapshot:
    """What one block did.

    Attributes:
        slots: Each slot after the block, of shape ``(batch, N, size)``.
        attended: Each slot between its attention and its feed-forward layer.
        maps: Its attention weights, of shape ``(batch, heads, N, N)``, or None if it has no heads.
    """

    slots: dict[str, Tensor]
    attended: dict[str, Tensor]
    maps: Tensor | None


class Transformer(nn.Module):
    """Runs `setup` once and `step` `repeats` times on tokens, then `finish`, and reads a slot out.

    Args:
        slots: The layout of a token.
        setup: The first blocks.
        step: Blocks whose weights are shared by every repeat.
        repeats: How often they run.
        result: The slot that the read-out returns.
        finish: The last blocks.
    """

    def __init__(
        self,
        slots: Slots,
        setup: Sequence[Block],
        step: Sequence[Block],
        repeats: int,
        result: str,
        finish: Sequence[Block] = (),
    ) -> None:
        super().__init__()
        self.slots, self.repeats = slots, repeats
        self.setup, self.step = nn.ModuleList(setup), nn.ModuleList(step)
        self.finish = nn.ModuleList(finish)
        self.read_out = nn.Parameter(slots.read(result), requires_grad=False)

    def extra_repr(self) -> str:
        return f"{self.slots}, repeats={self.repeats}"

    def blocks(self) -> Iterator[Block]:
        """Every block in the order that it runs."""
        order = chain(self.setup, chain.from_iterable(repeat(self.step, self.repeats)), self.finish)
        return (block for block in order if isinstance(block, Block))

    def forward(self, tokens: Tensor) -> Tensor:
        for block in self.blocks():
            tokens = block(tokens)
        return tokens @ self.read_out.T

    def trace(self, tokens: Tensor) -> Iterator[Snapshot]:
        """A `Snapshot` of each block in turn, computed as it is asked for."""
        for block in self.blocks():
            maps = None if block.attention is None else block.attention.maps(tokens)
            attended, tokens = block.attend(tokens), block(tokens)
            yield Snapshot(self.slots.unpack(tokens), self.slots.unpack(attended), maps)

    def size(self) -> Size:
        """The `Size` of this network."""
        return Size(
            blocks=len(self.setup) + self.repeats * len(self.step) + len(self.finish),
            heads=max((m.heads for m in self.modules() if isinstance(m, Attention)), default=0),
            width=self.slots.width,
            parameters=sum(weight.numel() for weight in self.parameters()),
            largest_weight=max(weight.abs().max().item() for weight in self.parameters()),
        )
