"""A transformer for a field, whose tokens are patches (Chapter 16)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gpdit.construction.constructed_score import too_early
from gpdit.construction.encoder import step_sizes
from gpdit.construction.layers import Attention, linear_layer
from gpdit.construction.plan import EPSILON, require_buildable
from gpdit.construction.slots import Slots
from gpdit.construction.transformer import Block, Size, Transformer
from gpdit.diffusion.schedule import T0, batch_times, is_before, signal_and_noise
from gpdit.diffusion.score import cast_like
from gpdit.inputs import Array, count, one_of, positive
from gpdit.process import FieldProcess
from gpdit.unrolling import steps_needed
from gpdit.unrolling.descent import METHODS, coefficients
from gpdit.unrolling.stencil import Shift, Stencil, smallest_stencil
from gpdit.unrolling.unrolled_score import one_size

AXES = ("frame", "row", "column")
TIME, SPACE, BOTH = (0,), (1, 2), (0, 1, 2)
HERE = (0, 0, 0)


class Head(NamedTuple):
    """Adds `scalar` times `value` of the token that lies `shift` behind, to the slot `target`."""

    shift: Shift
    scalar: str
    value: Tensor
    target: str


class AxialAttention(Attention):
    """Attention among the tokens that differ only along some `axes`, in clips of `length`."""

    def __init__(self, heads: Attention, axes: Sequence[int], length: int) -> None:
        super().__init__(heads.query, heads.key, heads.value, heads.output)
        self.axes, self.length = tuple(axes), length

    def forward(self, y: Tensor) -> Tensor:
        if self.axes == BOTH:
            return super().forward(y)
        grid, order = y.unflatten(1, (self.length, -1)), 2 if self.axes == TIME else 1
        groups = grid.transpose(1, order)
        mixed = super().forward(groups.flatten(0, 1)).view(groups.shape)
        return mixed.transpose(1, order).flatten(1, 2)


def place_codes(places: Tensor, size: int) -> Tensor:
    """Points on a circle of `size` places, whose inner product falls by 1 or more off their own."""
    angles = 2 * math.pi * (places % size).double() / size
    radius = (1 - math.cos(2 * math.pi / max(size, 2))) ** -0.5
    return radius * torch.stack([angles.cos(), angles.sin()], dim=-1)


class ConstructedFieldScore(nn.Module):
    """What `construct_for_field` returns: an encoder, and a transformer on patches.

    Attributes:
        transformer: The `Transformer`. It holds all the weights.
        stencil: The `Stencil` that they multiply by.
        steps: K, the number of descent steps.
        tol: The promised tolerance, or None if the steps were given.
    """

    mean: Tensor
    constants: Tensor

    def __init__(
        self,
        stencil: Stencil,
        attention: str,
        method: str,
        steps: int,
        t0: float,
        tol: float | None,
    ) -> None:
        super().__init__()
        law, self.stencil, self.method = stencil.law, stencil, method
        self.shape, self.frame, self.extent = law.shape, law.frame, law.extent
        self.steps, self.t0, self.tol, self.window = steps, t0, tol, stencil.window
        self.transformer = _transformer(stencil, attention, method, steps, t0)
        self.register_buffer("mean", law.mean.flatten(1).clone())
        self.register_buffer("constants", self._constants())

    def __repr__(self) -> str:
        return f"ConstructedFieldScore(steps={self.steps}, window={self.window})"

    def forward(self, x: Array, t: Array) -> Tensor:
        flat = self.frame.sequences("x", x, self.shape[0])
        score = self.frames(self.transformer(self.encode(flat, t)))
        return self.frame.like(cast_like(score, flat), x)

    def frames(self, patches: Tensor) -> Tensor:
        """From ``(batch, N·P, q)`` patches to ``(batch, N, d)`` sequences."""
        side, (rows, columns) = self.stencil.patch, self.stencil.patches
        cells = patches.view(len(patches), self.shape[0], rows, columns, -1, side, side)
        return cells.permute(0, 1, 4, 2, 5, 3, 6).flatten(2)

    def encode(self, x: Array, t: Array) -> Tensor:
        """The tokens ``(batch, N·P, D)`` that the first block receives."""
        if self.mean.dtype != torch.float64:
            raise ValueError("The weights were rounded below float64. Build the network again.")
        flat, stencil = self.frame.sequences("x", x, self.shape[0]).to(self.mean), self.stencil
        times = batch_times(t, flat)
        if is_before(earliest := times.min().item(), self.t0):
            raise too_early(earliest, self.t0)
        residual = flat - signal_and_noise(times)[0] * self.mean
        side, (rows, columns) = stencil.patch, stencil.patches
        cells = residual.view(*flat.shape[:2], -1, rows, side, columns, side)
        patches = cells.permute(0, 1, 3, 5, 2, 4, 6).flatten(4).flatten(1, 3)
        scalars = step_sizes(times, stencil.lowest, stencil.highest, self.method)
        return self.constants + self.transformer.slots.pack(residual=patches, **scalars)

    def size(self) -> Size:
        """The `Size`: blocks, heads, width, parameters and the largest weight."""
        return self.transformer.size()

    def _constants(self) -> Tensor:
        """Each token's own place on the three circles, and the places that its heads look for."""
        slots, sizes = self.transformer.slots, (self.shape[0], *self.stencil.patches)
        places = torch.cartesian_prod(*map(torch.arange, sizes)).T
        # Half of the frames' circle is empty, so a lag that leaves the clip finds nothing.
        circles, values = (2 * sizes[0], *sizes[1:]), {"one": torch.ones(1)}
        for axis, (name, circle) in enumerate(zip(AXES, circles, strict=True)):
            for offset in {shift[axis] for shift in self.stencil.shifts}:
                values[f"{name}{offset}"] = place_codes(places[axis] - offset, circle)
            values[f"{name}_norm"] = values[f"{name}0"].square().sum(dim=1, keepdim=True)
        return slots.pack(**values)


def construct_for_field(
    law: FieldProcess,
    steps: int | None = None,
    tol: float | None = None,
    window: tuple[int | None, int | None] | None = None,
    method: str = "momentum",
    t0: float = T0,
    *,
    attention: str = "factorised",
    patch: int | None = None,
) -> ConstructedFieldScore:
    """Write down a transformer on patches that computes the score of a field (Chapter 16).

    Args:
        law: The field.
        steps: K, the number of descent steps. Give this or `tol`.
        tol: For every t ≥ `t0`, the error is at most tol·‖s‖, where s is the exact score.
        window: ``(J, R)``, as for a `Stencil`. None takes a small one that certifies `tol`, or
            keeps everything if `steps` is given.
        method: ``"momentum"`` or ``"gd"``.
        t0: The smallest diffusion time that the network takes.
        attention: ``"factorised"`` takes a temporal and a spatial block a step, and wind makes its
            tokens wider. ``"full"`` takes one block, with a head for each lag and offset.
        patch: The pixels in a side of a patch. None takes 2, or 1 if the picture has an odd side.
    """
    if not isinstance(law, FieldProcess):
        raise TypeError(f"law is a {type(law).__name__}. Pass a FieldProcess.")
    attention = one_of("attention", attention, ("factorised", "full"))
    method, tol, t0 = one_of("method", method, METHODS), one_size(steps, tol), positive("t0", t0)
    patch = math.gcd(2, *law.grid) if patch is None else patch
    if window is not None and not (isinstance(window, Sequence) and len(window) == 2):
        raise ValueError(f"window={window!r} is no pair. Pass (frames, patches), or None.")
    if window is None and tol is not None:
        stencil = smallest_stencil(law, patch, tol / 2, t0)
    else:
        stencil = Stencil(law, patch, window or (None, None))
    if (tau := stencil.error_bound(t0)) >= (tol or math.inf):
        raise ValueError(
            f"window={stencil.window} leaves a truncation error that may be {tau:.3g} at "
            f"t0={t0:g}. Widen it, or pass None."
        )
    if tol is not None:
        smallest, largest = stencil.extremes(t0)
        rounding = field_rounding(stencil, t0)
        if tol - tau < 2 * rounding:
            raise ValueError(
                f"tol={tol:g} is more than float64 can promise here. Pass a tol above "
                f"{4.1 * rounding:.1e}, a wider window or a larger t0."
            )
        steps = steps_needed(largest / smallest, (tol - tau - rounding) / (1 + tau), method)
    return ConstructedFieldScore(stencil, attention, method, count("steps", steps or 0, 0), t0, tol)


def field_rounding(stencil: Stencil, t0: float) -> float:
    """An estimate of the relative error that float64 adds to the score."""
    smallest, largest = stencil.extremes(t0)
    # A head's weight is a difference of inner products, which grow as the circles' areas.
    return 64 * EPSILON * largest / smallest * max(2 * stencil.law.length, *stencil.patches) ** 2


def _transformer(
    stencil: Stencil, attention: str, method: str, steps: int, t0: float
) -> Transformer:
    law, lags = stencil.law, range(1 - stencil.window[0], stencil.window[0])
    q, still = law.frame.channels * stencil.patch**2, law.wind == (0, 0)
    # The temporal layer fills these: one for all lags in still air, and in wind one for each.
    copies = {} if attention == "full" else {m: "mixed" if still else f"mixed{m}" for m in lags}
    layout = dict.fromkeys(("residual", "score", "velocity", "update", *copies.values()), q)
    layout |= dict.fromkeys(("one", "eta", "eta_alpha2", "eta_sigma2", "beta"), 1)
    for axis, name in enumerate(AXES):
        layout |= {f"{name}{k}": 2 for k in sorted({shift[axis] for shift in stencil.shifts})}
        layout[f"{name}_norm"] = 1
    slots, offsets = Slots(**layout), {shift[1:] for shift in stencil.shifts}
    heads = len(offsets) + len(lags) if copies else len(stencil.shifts)
    require_buildable(slots, 2 * steps, heads=heads + 3, units=2 * q * (2 + len(copies)))
    read, write = slots.read, slots.write
    values: dict[Shift, Tensor] = {}
    # Offsets that meet going round the torus share a head.
    places: dict[tuple[int, int], Shift] = {}
    for shift in stencil.shifts:
        if not copies:
            values[shift] = -stencil.block(shift) @ read("score")
        elif shift[0] == 0 or not still:
            (lag, row, column), (rows, columns) = shift, stencil.patches
            place = places.setdefault((row % rows, column % columns), (0, row, column))
            term = -stencil.block(shift) @ read(copies[lag])
            values[place] = values.get(place, 0) + term
    mixing = [Head(shift, "eta_alpha2", value, "update") for shift, value in values.items()]
    mixing += [
        Head(HERE, "eta_sigma2", -read("score"), "update"),
        Head(HERE, "eta", -read("residual"), "update"),
        Head(HERE, "beta", read("velocity"), "update"),
    ]
    smallest, largest = torch.tensor(stencil.extremes(t0), dtype=torch.float64)
    eta = coefficients(smallest, largest, method)[0].item()

    def layer(heads: Sequence[Head], axes: Sequence[int]) -> Attention:
        built = [_shift_head(slots, head, axes, steepness=2 * max(1.0, eta)) for head in heads]
        return AxialAttention(Attention.join(built), axes, law.length)

    # s ← s + u and p ← u, and u and the copies are wiped.
    wiped = ("velocity", *dict.fromkeys(copies.values()))
    moves = torch.cat([write("score") + write("velocity") - write("update"), -write(*wiped)], dim=1)
    last = Block(
        layer(mixing, SPACE if copies else BOTH), linear_layer(read("update", *wiped), moves)
    )
    factors = law.correlations if still else torch.ones_like(law.correlations)
    fetching = [Head((m, 0, 0), "one", factors[abs(m)] * read("score"), copies[m]) for m in copies]
    step = [Block(layer(fetching, TIME)), last] if copies else [last]
    return Transformer(slots, [], step, steps, "score")


def _shift_head(slots: Slots, head: Head, axes: Sequence[int], steepness: float) -> Attention:
    """Its weight ReLU(M(⟨wanted place, own place⟩ − norm) + w) is w at one token, and else 0."""
    wanted = slots.read(*(f"{AXES[axis]}{head.shift[axis]}" for axis in axes))
    norm = slots.read(*(f"{AXES[axis]}_norm" for axis in axes)).sum(dim=0, keepdim=True)
    query = torch.cat([steepness * wanted, slots.read(head.scalar) - steepness * norm])
    key = slots.read(*(f"{AXES[axis]}0" for axis in axes), "one")
    return Attention(query[None], key[None], head.value[None], slots.write(head.target)[None])
