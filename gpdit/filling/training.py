"""Train a `Filler` on a record with gaps, by hiding more of it (Chapter 15)."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gpdit.diffusion.schedule import HORIZON, signal_and_noise
from gpdit.filling.cell_training import CellTraining
from gpdit.filling.cells import CellNetwork
from gpdit.filling.gaussian import Randomness, Specification, fit_gaussian
from gpdit.filling.model import MEDIAN_TIME, Filler
from gpdit.filling.networks import GapDiT, new_network
from gpdit.filling.windows import windows_around
from gpdit.progress import progress_bar
from gpdit.randomness import make_generator, numpy_generator
from gpdit.records.masks import Outages, training_mask
from gpdit.records.record import Mask, Record
from gpdit.training.optimiser import Optimiser
from gpdit.training.recipe import Recipe

FRAMES_A_STEP, STEPS_A_POOL = 768, 12
MOST_USUAL_STEPS = 1500
# Early stopping: by this share of its steps, the network must take this share off the score.
LEAST_GAINS = {1 / 3: -0.005, 2 / 3: 0.0}
DEPTH, MUON_RATE, ADAM_RATE = 2, 0.02, 0.006
CELL_WIDTH, CELL_DEPTH = 32, 3
# In standard deviations of the Gaussian. Past the first, the squared loss goes on as a straight
# line, and a residual is clipped at the second, so that a spike cannot throw the weights off.
HUBER, LARGEST_RESIDUAL = 3.0, 20.0


class _Windows(NamedTuple):
    """Residuals and noise in units of the Gaussian's std, and where the true residual is known."""

    residual: Tensor
    noise: Tensor
    context: Tensor
    scored: Tensor


def usual_steps(record: Record) -> int:
    """More steps than this would learn a small record by heart."""
    rows = (~record.missing).mean(axis=1).sum()
    return min(max(round(rows / 5), 50), MOST_USUAL_STEPS)


def randomness_of(seed: int | None, owner: str = "filler's") -> Randomness:
    return numpy_generator(seed, f"{owner} masks"), make_generator(seed, f"{owner} noise")


def train_filler(
    record: Record,
    columns: Sequence[str],
    length: int,
    *,
    outages: Outages | None = None,
    horizon: int = 0,
    steps: int | None = None,
    seed: int | None = None,
    device: torch.device | str = "cpu",
    progress: bool = False,
    builder: Callable[..., GapDiT] = new_network,
) -> Filler:
    """The plain Gaussian and its network, with none of the choices that `gpdit.fill` validates."""
    randomness, plain = randomness_of(seed), Specification.plain(len(columns), length)
    filler = fit_gaussian(record, columns, length, plain, randomness, progress=progress)
    shift, scale = filler.units.of_rows(record)
    return train_network(
        filler,
        record.holding((record.values - shift) / scale),
        randomness,
        outages=outages or Outages(record),
        horizon=horizon,
        steps=steps,
        seed=seed,
        device=device,
        progress=progress,
        builder=builder,
    )


@torch.inference_mode(False)
def train_network(
    gaussian: Filler,
    standard: Record,
    randomness: Randomness,
    *,
    outages: Outages,
    horizon: int = 0,
    inputs: Mask | None = None,
    steps: int | None = None,
    with_cells: bool = False,
    gain: Callable[[Filler], float] | None = None,
    seed: int | None = None,
    device: torch.device | str = "cpu",
    progress: bool = False,
    builder: Callable[..., GapDiT] = new_network,
) -> Filler:
    """Add a network that is trained on gaps like `outages`, or on forecasts with known `inputs`.

    `standard` is in the model's units. `gain` gives the share of the Gaussian's validation score
    that the network takes off, and training stops early if that is too little.
    """
    steps = usual_steps(standard) if steps is None else steps
    filler = replace(gaussian, settings=gaussian.settings | {"steps": steps, "seed": seed})
    if not steps:
        return filler
    width = min(max(48, 8 * math.ceil(filler.process.channels / 4)), 128)
    network = builder(filler.length, filler.process.channels, width, DEPTH, seed).to(device)
    cells = None
    if with_cells:
        new = CellNetwork(filler.length, filler.process.weights, CELL_WIDTH, CELL_DEPTH, seed)
        cells = CellTraining(new.to(device), steps, FRAMES_A_STEP, randomness[0])
        filler.cells = cells.average
    batches = _batches(filler, cells, standard, outages, horizon, inputs, *randomness)
    filler.network = copy.deepcopy(network).requires_grad_(False)
    optimiser = Optimiser(
        network,
        steps,
        Recipe(learning_rate=MUON_RATE),
        average=filler.network,
        matrices=network.hidden_matrices(),
        adam_share=ADAM_RATE / MUON_RATE,
    )
    checks = {round(share * steps): least for share, least in LEAST_GAINS.items()}
    for step in progress_bar(progress, iterable=range(1, steps + 1), desc="training", leave=False):
        with torch.enable_grad():
            optimiser.step(step, _loss(network, next(batches), randomness[1]))
        if gain is not None and step in checks and gain(filler) <= checks[step]:
            filler.settings |= {"steps": step, "planned_steps": steps}
            break
    return filler


def _batches(
    filler: Filler,
    cells: CellTraining | None,
    standard: Record,
    outages: Outages,
    horizon: int,
    inputs: Mask | None,
    rng: np.random.Generator,
    generator: torch.Generator,
) -> Iterator[_Windows]:
    """Windows from a pool of excerpts with fresh gaps, which is renewed every few steps."""
    length, size = filler.length, max(4, FRAMES_A_STEP // filler.length)
    sizes = (length + horizon // 2, 2 * length + horizon) if horizon else (length, 4 * length)
    if cells is not None:
        # The ends of an excerpt lack the context that a real gap has.
        sizes = (length, 12 * length)
    while True:
        pool = standard.random_excerpts(size * length * 4, sizes, rng)[0]
        hidden = training_mask(pool, outages, length, horizon, rng, inputs) & ~pool.missing
        pool, kept = filler.windowable(pool)
        scored = np.zeros_like(pool.missing)
        scored[kept] = hidden
        if not hidden.any():
            continue
        # The real gaps have no truth. A Gaussian draw stands in as input, and is never scored.
        stand_ins = filler.belief(pool, 1, generator, with_std=False)
        gappy = pool.without(scored)
        belief = filler.belief(gappy, STEPS_A_POOL, generator)
        unit = belief.std.where(belief.std > 0, torch.inf)
        residual = (stand_ins.mean + stand_ins.noise[0] - belief.mean) / unit
        residual = residual.clamp(-LARGEST_RESIDUAL, LARGEST_RESIDUAL).float()
        if cells is not None:
            features = filler.cell_features(gappy, belief)
            cells.learn(gappy, features, residual, scored, STEPS_A_POOL)
            # The DiT learns what the cells leave.
            moved = cells.average.median(gappy, features, overlap=0)
            belief, residual = (
                belief._replace(mean=belief.mean + belief.std * moved),
                residual - moved,
            )
        context = filler.context(gappy, belief)
        for noise in belief.noise / unit.float():
            rows = windows_around(pool, scored, length, size, rng)
            yield _Windows(
                residual[rows], noise[rows], context[rows], torch.from_numpy(scored[rows])
            )


def _loss(network: GapDiT, windows: _Windows, generator: torch.Generator) -> Tensor:
    """Half of the windows are denoised. The others get no x, and are asked for their median."""
    size, device = len(windows.noise), network.positions.device
    residual, noise, context, scored = (part.to(device) for part in windows)
    half = size // 2
    # The times are stratified in the angle whose cosine is α, as the sampler's are.
    places = (
        torch.arange(half) + torch.rand(half, generator=generator, dtype=torch.float32)
    ) / half
    t = (-2 * (torch.pi / 2 * (0.1 + 0.9 * places)).cos().clamp(min=1e-3).log()).clamp(max=HORIZON)
    t = torch.cat([t, t.new_full([size - half], MEDIAN_TIME)]).float().to(device)
    signal, spread = signal_and_noise(t[:, None, None])
    denoised = t[:, None, None] < MEDIAN_TIME
    x, v = (signal * residual + spread * noise) * denoised, signal * noise - spread * residual
    misses = network(x, t, context) - v
    squares = nn.functional.huber_loss(misses, torch.zeros_like(misses), "none", HUBER)
    losses = torch.where(denoised, squares, misses.abs())
    return (losses * scored).sum() / scored.sum()
