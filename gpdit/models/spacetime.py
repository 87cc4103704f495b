"""A video DiT, with patches as tokens and rotary positions on three axes (Chapter 16)."""

import math
from collections.abc import Sequence
from types import MappingProxyType
from typing import cast

import torch
from torch import Tensor, nn

from gpdit.frames import FIELD_AXES, Frame
from gpdit.inputs import count, one_of, warn
from gpdit.models.attention import rotate
from gpdit.models.context import ContextEmbedding, ContextNetwork
from gpdit.models.dit import Block, split_width
from gpdit.models.gate import MomentGate
from gpdit.models.hooks import HookPoint
from gpdit.models.layers import (
    MOST_BLOCKS,
    absolute_positions,
    check_weights,
    linear,
    modulation,
    time_layers,
    token_matrices,
    token_width,
    turns,
)
from gpdit.models.neighbourhoods import Neighbourhoods
from gpdit.models.pictures import PictureContext, Pictures, patch_grid
from gpdit.randomness import make_generator

ATTENTIONS = ("factorised", "full")
# The next token along time, and along space, in each direction.
NEIGHBOURS = (((1, 0, 0), (-1, 0, 0)), ((0, 0, 1), (0, 0, -1), (0, 1, 0), (0, -1, 0)))
MOST_TOKENS, USUAL_PATCHES, MOST_UNWINDOWED, USUAL_WINDOW = 2**14, 128, 256, 4
# In tokens times width times blocks. It takes about two minutes of one core.
DEFAULT_WORK, LEAST_STEPS = 2500 * 1024 * 32 * 8, 800


class SpacetimeBlock(Block):
    """A DiT block whose heads turn with all three positions, and look only at `neighbours`."""

    sink: nn.Parameter

    def __init__(
        self,
        generator: torch.Generator,
        neighbours: Neighbourhoods,
        patches: Sequence[int],
        first_looks: Sequence[tuple[int, int, int]],
        width: int,
        heads: int,
    ) -> None:
        super().__init__(
            generator,
            width=width,
            heads=heads,
            key_width=width,
            value_width=width,
            feed_forward_width=2 * width,
            window=None,
            layer_norm=False,
            sink=math.log(2 * neighbours.keys.shape[1]),
        )
        self.neighbours = neighbours
        pairs = (heads, width // (2 * heads))
        # Whole waves round the picture, so that a torus needs no seam: the longest along each
        # side, and diagonal ones of about four patches.
        down, across = (max(1, round(side / 4)) for side in patches)
        waves = torch.tensor([[0, 1], [1, 0], [down, across], [down, -across]]) / torch.tensor(
            patches
        )
        space = 2 * math.pi * waves[torch.arange(pairs[1]) % 4].T[:, None].expand(2, *pairs)
        time = 1.5 * (2 * torch.rand(1, *pairs, generator=generator, dtype=torch.float32) - 1)
        self.frequencies = nn.Parameter(torch.cat([time, space]).float())
        # Each head starts by looking at one neighbour. From a random start it finds them slowly.
        looks = torch.tensor([first_looks[h % len(first_looks)] for h in range(heads)]).float()
        angles = (looks.T[:, :, None] * self.frequencies.detach()).sum(dim=0)
        biases = torch.stack([turns(0 * angles), turns(angles)])
        self.query_key.bias.detach().copy_(1.6 * biases.flatten())

    def angles(self, places: Tensor) -> Tensor:
        """How far each pair of each head is turned at these ``(tokens, 3)`` places."""
        return (places[:, :, None, None] * self.frequencies).sum(dim=1)

    def attend(self, y: Tensor, rotation: Tensor) -> Tensor:
        return self.output(self.fetch(y, rotation))

    def fetch(self, y: Tensor, rotation: Tensor) -> Tensor:
        """What the heads bring to each token, side by side."""
        value = self.value(y).unflatten(-1, (self.heads, -1))
        return self.neighbours(*self._query_and_key(y, rotation), value, self.sink).flatten(2)

    def maps(self, y: Tensor, condition: Tensor, rotation: Tensor) -> Tensor:
        shift, scale = self.modulation(condition).chunk(6, dim=-1)[:2]
        query, key = self._query_and_key(y * (1 + scale) + shift, rotation)
        return self.neighbours.weights(query, key, self.sink)

    def _query_and_key(self, y: Tensor, rotation: Tensor) -> tuple[Tensor, ...]:
        """`rotation` is the ``(tokens, 3)`` places, since each pair has its own frequencies."""
        both = self.query_key(y).unflatten(-1, (2, self.heads, -1))
        return rotate(both, turns(self.angles(rotation))[:, None]).unbind(2)


class SpacetimeDiT(ContextNetwork):
    """The DiT for clips, in which a token is one patch of one frame (Chapter 16).

    Its input and output are ``(batch, N, d)``, as for every `Network`. A context of features is
    added to every patch of its frame. One of pictures is cut into patches too.

    Args:
        length: N, the number of frames.
        channels: d, the values in a frame.
        attention: ``"factorised"`` alternates blocks in which a token sees its own patch in all
            frames with blocks in which it sees its own frame. ``"full"`` sees everything.
        patch: The pixels in a side of a patch. None takes 2, or on a large picture 4 or 8.
        width: The size of a token. None means 32, or four times a patch's values if that is more.
        depth: The number of blocks. Four are enough for pictures that do not move.
        heads: The attention heads in a block.
        window: Attention keeps the lags and the offsets, in patches, that are below this. A pair
            gives them apart, as in ``(None, 3)``. The cost is then linear in the pixels. None
            keeps all, but for a window of 4 patches where a frame has over 256.
        gate: As for the `DiT`: whether it is told the clip's own second moments (Chapter 17).
        data_frame: The `Frame` of the clips. `train` sets it.
        context_frame: That of a context of pictures. `train` sets it.
        context_channels: k, for a context of shape ``(batch, N, k)``. `train` sets it.
        seed: Fixes the initial weights.
    """

    positions: Tensor
    places: Tensor
    first_options = MappingProxyType({"gate": False})
    inherited_options = ("gate",)
    most_hurry = 3.0

    def __init__(
        self,
        length: int,
        channels: int,
        *,
        attention: str = "factorised",
        patch: int | None = None,
        width: int | None = None,
        depth: int = 8,
        heads: int = 4,
        window: int | Sequence[int | None] | None = None,
        gate: bool | None = None,
        data_frame: Frame | None = None,
        context_frame: Frame | None = None,
        context_channels: int = 0,
        seed: int | None = None,
    ) -> None:
        super().__init__(0 if context_frame else context_channels)
        if data_frame is None:
            warn(f"With no grid, a frame is one patch. Pass pictures as {FIELD_AXES}.")
            data_frame = Frame((channels,))
        full = one_of("attention", attention, ATTENTIONS) == "full"
        length, heads = count("length", length), count("heads", heads)
        depth = count("depth", depth, least=1 if full else 2, most=MOST_BLOCKS)
        patch = _patch_side(patch, length, data_frame.grid)
        values = data_frame.channels * patch**2
        width = split_width("width", token_width(width, values, heads), 0, heads, unit=2)
        sizes = (length, *patch_grid(data_frame.grid, patch))
        self.tokens_a_frame = patches = sizes[1] * sizes[2]
        lags, offsets = _windows(window, patches)
        weights = (14 * depth * width + 2 * values + patches + context_channels) * width
        check_weights(weights, width=width, depth=depth, patch=patch)
        self.options = {"patch": patch, "width": width, "depth": depth, "heads": heads}
        self.options = {**self.options, "window": (lags, offsets) if lags or offsets else None}
        self.pictures = Pictures(data_frame, patch)
        generator = make_generator(seed, "initial weights")
        self.embed = linear(values, width, generator)
        # What sets one place apart from another, such as a coast, has to be learned.
        self.patch_embeddings = nn.Parameter(torch.zeros(patches, width, dtype=torch.float32))
        self.time = time_layers(width, generator)
        kinds = [(lags, offsets, offsets)] if full else [(lags, 1, 1), (1, offsets, offsets)]
        neighbours = [Neighbourhoods(sizes, kind) for kind in kinds]
        self.blocks = nn.ModuleList(
            SpacetimeBlock(
                generator, neighbours[k % len(kinds)], sizes[1:], NEIGHBOURS[k % 2], width, heads
            )
            for k in range(depth)
        )
        self.hook_tokens, self.hook_attention = HookPoint("tokens"), HookPoint("attention")
        self.final_modulation = modulation(width, 2 * width)
        self.read_out = linear(width, values)
        self.context_maps = None
        if context_frame:
            self.context_maps = PictureContext(context_frame, data_frame, patch, width, generator)
        elif context_channels:
            self.context = ContextEmbedding(context_channels, width, width, generator)
        self.reach = min(length - 1, math.ceil(depth / len(kinds)) * ((lags or length) - 1))
        self.options = {**self.options, "gate": bool(gate)}
        if gate:
            self.gate, self.reach = MomentGate(length, data_frame, width, generator), length - 1
        # A step costs about as much as the tokens in its batch, times the width and the depth.
        cost = max(self.frames_a_batch, 4 * length * patches) * width * depth
        self.most_default_steps = max(LEAST_STEPS, DEFAULT_WORK // cost)
        self.register_buffer("positions", absolute_positions(length, width))
        places = torch.cartesian_prod(*(torch.arange(n, dtype=torch.float32) for n in sizes))
        self.register_buffer("places", places, persistent=False)

    def hidden_matrices(self) -> list[Tensor]:
        return token_matrices(self.blocks)

    def prepare_context(self, data: Tensor, context: Tensor) -> None:
        if self.context_maps is None:
            super().prepare_context(data, context)
        else:
            self.context_maps.fit(context)

    def forward(self, x: Tensor, t: Tensor, context: Tensor | None = None) -> Tensor:
        added, condition = self.embed_conditions(self.positions, self.time, t, context, x)
        y = self.embed(self.pictures.cut(x)) + (self.patch_embeddings + added[..., None, :])
        if self.context_maps is not None:
            y = y + self.context_maps(context)
        y, condition = self.through_blocks(self.hook_tokens(y.flatten(1, 2)), condition)
        shift, scale = self.final_modulation(condition).chunk(2, dim=-1)
        patches = self.read_out(shift.addcmul(y, 1 + scale))
        return self.pictures.join(patches.unflatten(1, (x.shape[1], -1)))

    def through_blocks(self, y: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        """The last tokens, and the condition under which they are read out."""
        for block in self.blocks:
            if self.hook_attention.active:
                self.hook_attention(cast(Block, block).maps(y, condition, self.places))
            y = self.hook_tokens(block(y, condition, self.places))
        return y, condition


def _patch_side(patch: int | None, length: int, grid: tuple[int, int]) -> int:
    if patch is None:
        fitting = (side for side in (2, 4) if math.prod(patch_grid(grid, side)) <= USUAL_PATCHES)
        patch = min(next(fitting, 8), max(grid))
    patch = count("patch", patch, most=max(2, *grid))
    if (tokens := length * math.prod(patch_grid(grid, patch))) > MOST_TOKENS:
        # The sides are rounded up to whole patches, which the margin allows for.
        step = math.ceil(1.1 * math.sqrt(tokens / MOST_TOKENS))
        raise ValueError(
            f"{length:,} frames of {grid[0]:,} × {grid[1]:,} make {tokens:,} tokens with "
            f"patch={patch}, past the limit of {MOST_TOKENS:,}. Pass shorter clips or a part of "
            f"the picture, or keep fewer pixels, as with clips[..., ::{step}, ::{step}]."
        )
    return patch


def _windows(window: int | Sequence[int | None] | None, patches: int) -> list[int | None]:
    if window is None:
        return [None, USUAL_WINDOW if patches > MOST_UNWINDOWED else None]
    pair = window if isinstance(window, Sequence) else (window, window)
    if len(pair) != 2:
        raise ValueError(f"window={window!r} is no pair. Pass one number, or (frames, patches).")
    return [None if size is None else count("window", size) for size in pair]
