"""A transformer for a mixture: a solver for each law, and a softmax of their fits (Chapter 17)."""

import math
from collections.abc import Sequence
from itertools import count as upwards
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from gpdit.construction.constructed_score import ConstructedScore, too_early
from gpdit.construction.exact import Exact
from gpdit.construction.gadgets import product_head
from gpdit.construction.gadgets.posterior import inner_product, softmax_blocks, softmax_error
from gpdit.construction.layers import Attention, FeedForward
from gpdit.construction.patches import AxialAttention, ConstructedFieldScore, field_rounding
from gpdit.construction.plan import MAX_PARAMETERS, default_radius
from gpdit.construction.slots import Slots
from gpdit.construction.transformer import Block, Size, Transformer
from gpdit.diffusion.schedule import batch_times, is_before, signal_and_noise
from gpdit.diffusion.score import cast_like
from gpdit.inputs import Array, count, positive
from gpdit.process import FieldProcess, GaussianProcess, Mixture, position_embeddings
from gpdit.unrolling import Truncation, descent_bound, steps_needed
from gpdit.unrolling.stencil import Stencil, smallest_stencil
from gpdit.unrolling.truncation import smallest_window

Process = GaussianProcess | FieldProcess
FULL_PRECISION = 1e-15


class Solver(NamedTuple):
    """What one law's iteration multiplies by, and its κ, τ and rounding error at t₀."""

    matrix: Truncation | Stencil
    kappa: float
    tau: float
    rounding: float


class ConstructedMixtureScore(nn.Module):
    """What `construct_transformer` returns for a `Mixture`: an encoder and a plain transformer.

    Besides what each law's own encoder knows, this one knows log det A_k as a function of t.

    Attributes:
        transformer: The `Transformer`. Law k has the slots ``"residual:k"``, ``"score:k"`` and so
            on, and the slot ``"weights"`` ends with the posterior. A law of weight 0 is left out.
        steps: The number of descent steps.
        tol: The promised tolerance, or None if the steps were given.
        radius: The largest ‖x − αμ_k‖ for which it is promised.
    """

    means: Tensor
    spectra: Tensor

    def __init__(
        self,
        law: Mixture,
        solvers: Sequence[Solver],
        method: str,
        steps: int,
        softmax_tol: float,
        *,
        t0: float,
        tol: float | None,
        radius: float,
    ) -> None:
        super().__init__()
        self.law, self.steps, self.tol, self.t0, self.radius = law, steps, tol, t0, radius
        self.shape, self.frame = law.shape, law.frame
        self.extent, self.sampler = law.extent, law.sampler
        # Only their encoders are used, so their own weights are not among this network's.
        self._parts = [_part(solver.matrix, method, steps, t0) for solver in solvers]
        self.solver_error = max(
            tau + (1 + tau) * descent_bound(kappa, steps, method) for _, kappa, tau, _ in solvers
        )
        laws, parts = len(solvers), cast(Sequence[Process], law.laws)
        squarings = math.ceil(math.log2(4 * laws / softmax_tol))
        divisions = next(k for k in upwards() if softmax_error(laws, squarings, k) <= softmax_tol)
        self.softmax_error = softmax_error(laws, squarings, divisions)
        self.register_buffer("means", torch.stack([part.mean.flatten(1) for part in parts]))
        self.register_buffer("spectra", torch.stack([part.spectrum() for part in parts]))
        tokens = self._parts[0].encode(self.means[:1], t0).shape[1]
        transformers = [part.transformer for part in self._parts]
        self.transformer = _transformer(transformers, law.weights, tokens, squarings, divisions)

    def __repr__(self) -> str:
        return f"ConstructedMixtureScore(laws={len(self._parts)}, steps={self.steps})"

    def forward(self, x: Array, t: Array) -> Tensor:
        flat, first = self.frame.sequences("x", x, self.shape[0]), self._parts[0]
        score = self.transformer(self.encode(flat, t))
        score = first.frames(score) if isinstance(first, ConstructedFieldScore) else score
        return self.frame.like(cast_like(score, flat), x)

    def encode(self, x: Array, t: Array) -> Tensor:
        """The tokens that the first block receives: each law's own, side by side."""
        if self.means.dtype != torch.float64:
            raise ValueError("The weights were rounded below float64. Build the network again.")
        flat = self.frame.sequences("x", x, self.shape[0]).to(self.means)
        times = batch_times(t, flat)
        if is_before(earliest := times.min().item(), self.t0):
            raise too_early(earliest, self.t0)
        if (size := self._distances(flat, times).max().item()) > self.radius * (1 + 1e-12):
            raise ValueError(
                f"x lies {size:.4g} from the mean of a law, beyond radius={self.radius:.4g}. Build "
                "the network with a larger radius."
            )
        each = torch.cat([part.to(flat.device).encode(flat, t) for part in self._parts], dim=2)
        signal, noise = signal_and_noise(times)
        volumes = (signal**2 * self.spectra + noise**2).log().sum(dim=2)[:, None]
        position = position_embeddings(each.shape[1]).to(each)
        slots = self.transformer.slots
        shared = slots.pack(one=each.new_ones(1), position=position, logits=-volumes / 2)
        return shared + nn.functional.pad(each, (0, slots.width - each.shape[2]))

    def error_bound(self, x: Array, t: Array) -> Tensor:
        """The bound of Chapter 17 on ‖ŝ − s‖ for each sequence, in exact arithmetic."""
        flat = self.frame.sequences("x", x, self.shape[0]).to(self.means)
        sizes = torch.stack([law.score(flat, t).flatten(1).norm(dim=1) for law in self.law.laws])
        size, distance = sizes.amax(dim=0), self._distances(flat, batch_times(t, flat))
        return size * (self.solver_error * (1 + size * distance / 2) + self.softmax_error)

    def size(self) -> Size:
        """The `Size`: blocks, heads, width, parameters and the largest weight."""
        return self.transformer.size()

    def _distances(self, x: Tensor, times: Tensor) -> Tensor:
        residuals = x - signal_and_noise(times)[0] * self.means[:, None]
        return residuals.flatten(2).norm(dim=2).amax(dim=0)


def construct_for_mixture(
    law: Mixture,
    steps: int | None,
    tol: float | None,
    method: str,
    t0: float,
    radius: float | None,
) -> ConstructedMixtureScore:
    """The arguments are those of `construct_transformer`, and one of `steps` and `tol` is None."""
    parts = [part for part, weight in zip(law.laws, law.weights, strict=True) if weight > 0]
    processes = [part for part in parts if isinstance(part, Process)]
    if len(processes) < len(parts):
        raise TypeError(
            "A DenseGaussian has no kernel for heads to apply. Pass a Mixture of GaussianProcess "
            "or FieldProcess laws."
        )
    law = Mixture(processes, law.weights[law.weights > 0])
    accuracy, softmax_tol = None, FULL_PRECISION
    radius = None if radius is None else positive("radius", radius)
    if tol is not None:
        apart = 2 * max((part.mean - law.mean).norm().item() for part in processes)
        radius = radius or max(map(default_radius, processes)) + apart
        largest = radius / min(1, *(part.spectrum(t0)[0].item() for part in processes))
        # Half of tol goes to the solvers, a quarter to the softmax, and a quarter to rounding.
        accuracy = min(0.5, tol / (largest * (2 + largest * radius)))
        softmax_tol = min(0.5, tol / (4 * largest))
    solvers = [_solver(part, accuracy, method, t0) for part in processes]
    if tol is not None and accuracy is not None:
        # A logit is a sum over the entries, whose rounding errors can all lean one way.
        finest = 4 * math.prod(law.shape) * max(solver.rounding for solver in solvers)
        if tol < finest:
            raise ValueError(
                f"tol={tol:g} is more than float64 can promise for this mixture. Pass a tol above "
                f"{1.1 * finest:.1e}, a larger t0, or shorter sequences."
            )
        steps = max(
            steps_needed(s.kappa, (accuracy - s.tau) / (1 + s.tau), method) for s in solvers
        )
    steps, radius = count("steps", steps or 0, least=0), radius or math.inf
    return ConstructedMixtureScore(
        law, solvers, method, steps, softmax_tol, t0=t0, tol=tol, radius=radius
    )


def _solver(law: Process, accuracy: float | None, method: str, t0: float) -> Solver:
    """With a window that takes up to half of `accuracy`, or with none."""
    if isinstance(law, GaussianProcess):
        kept = Truncation(law, smallest_window(law, accuracy / 2, t0) if accuracy else None)
        plan = Exact(kept, method, t0, math.inf)
        kappa, tau = kept.condition_number(t0), kept.error_bound(t0)
        return Solver(kept, kappa, tau, plan.gain * plan.step_rounding())
    patch = math.gcd(2, *law.grid)
    if accuracy is None:
        stencil = Stencil(law, patch, (None, None))
    else:
        stencil = smallest_stencil(law, patch, accuracy / 2, t0)
    smallest, largest = stencil.extremes(t0)
    return Solver(stencil, largest / smallest, stencil.error_bound(t0), field_rounding(stencil, t0))


def _part(
    matrix: Truncation | Stencil, method: str, steps: int, t0: float
) -> ConstructedScore | ConstructedFieldScore:
    if isinstance(matrix, Stencil):
        return ConstructedFieldScore(matrix, "factorised", method, steps, t0, None)
    return ConstructedScore("exact", Exact(matrix, method, t0, math.inf), steps, 0.0, None)


def _transformer(
    parts: Sequence[Transformer], weights: Tensor, tokens: int, squarings: int, divisions: int
) -> Transformer:
    laws, names = len(parts), [f"score:{k}" for k in range(len(parts))]
    own = [{f"{name}:{k}": n for name, n in p.slots.sizes.items()} for k, p in enumerate(parts)]
    layout = {name: size for sizes in own for name, size in sizes.items()}
    layout |= {"one": 1, "position": 2, "lead": 1, "score": layout[names[0]]}
    slots = Slots(**layout, **dict.fromkeys(("logits", "deficits", "weights"), laws))
    if (size := sum(p.size().parameters * slots.width // p.slots.width for p in parts)) > (
        MAX_PARAMETERS
    ):
        raise ValueError(
            f"This network is too large to build: about {size:,} parameters, past the limit of "
            f"{MAX_PARAMETERS:,}. Pass fewer or smaller laws."
        )
    reads = [slots.read(*sizes) for sizes in own]
    setup, step = (
        [_side_by_side(blocks, reads) for blocks in zip(*stage, strict=True)]
        for stage in ([part.setup for part in parts], [part.step for part in parts])
    )
    logits = slots.read("logits")
    fits = [
        inner_product(slots, f"residual:{k}", name, logits[k, :, None] / 2)
        for k, name in enumerate(names)
    ]
    posterior = logits + weights.log()[:, None] * slots.read("one")
    mean = [
        product_head(slots, tokens, weight[None], 1.0, slots.read(name), slots.write("score"))
        for weight, name in zip(slots.read("weights"), names, strict=True)
    ]
    finish = [
        Block(Attention.join(fits)),
        *softmax_blocks(slots, posterior, tokens, squarings, divisions),
        Block(Attention.join(mean)),
    ]
    return Transformer(slots, setup, step, parts[0].repeats, "score", finish)


def _side_by_side(blocks: Sequence[Block], reads: Sequence[Tensor]) -> Block:
    """One block that runs each of `blocks` on the part of a token that its matrix reads."""
    heads, layers = [], []
    for block, read in zip(blocks, reads, strict=True):
        if a := block.attention:
            heads.append(Attention(a.query @ read, a.key @ read, a.value @ read, read.T @ a.output))
        if layer := block.feed_forward:
            layers.append((layer.expand @ read, layer.contract.T @ read, layer.bias))
    attention, first = Attention.join(heads), blocks[0].attention
    if isinstance(first, AxialAttention):
        attention = AxialAttention(attention, first.axes, first.length)
    if not layers:
        return Block(attention)
    expand, contract, bias = (torch.cat(kind) for kind in zip(*layers, strict=True))
    return Block(attention, FeedForward(expand, contract.T, bias))
