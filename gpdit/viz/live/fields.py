"""The explorers of pictures that drift, and of a network that has learned them (Chapter 16)."""

from typing import cast

import torch

from gpdit.models import SpacetimeDiT
from gpdit.models.layers import turns
from gpdit.models.spacetime import SpacetimeBlock
from gpdit.process import FieldProcess, Matern
from gpdit.process.torus import drift_angles, torus_spectrum
from gpdit.training import DiffusionModel
from gpdit.viz.live.controls import choice, dragged, slider, time_slider
from gpdit.viz.live.payload import MOST_WEIGHTS
from gpdit.viz.live.view import Live, Play

FASTEST_WIND, MOST_TOKENS = 3.0, 256


def sky(wind: tuple[float, float] = (0.0, 0.0)) -> FieldProcess:
    """The field of `wind`. An odd side has no wave too fine to move by part of a pixel."""
    return FieldProcess(length=12, grid=(27, 27), spatial_kernel=Matern(1.5, 3.0), wind=wind)


def wind() -> Live:
    """Clouds in a wind that is dragged, with their covariance and its Kronecker spectrum."""
    law = sky()
    data = {
        "still": law.sample(1, seed=2)[0].float(),
        "correlations": law.correlations,
        "waves": torus_spectrum(law.spatial_kernel, law.grid)[0],
        "fastest": FASTEST_WIND,
    }
    controls = {
        "frame": slider("frame i", 0, law.length - 1, 0, whole=True),
        "across": dragged(-FASTEST_WIND, FASTEST_WIND, 1.5),
        "down": dragged(-FASTEST_WIND, FASTEST_WIND, 0),
    }
    alt = "Drifting clouds, the wind, a sheared band of covariance and its Kronecker spectrum."
    return Live("wind", alt, controls, data, Play("frame", seconds=3))


def looks(model: DiffusionModel, law: FieldProcess) -> Live:
    """Where one patch of a ``"spacetime"`` network attends, and what a nudge to a pixel changes.

    `model` was trained on `law`, with one channel, factorised attention, no window, gate or
    context, and up to 256 tokens of whole patches.
    """
    network = getattr(model, "network", None)
    if not isinstance(network, SpacetimeDiT) or not isinstance(law, FieldProcess):
        raise TypeError("Pass a model with architecture='spacetime', then its FieldProcess.")
    options, (length, *grid) = model.options, law.shape
    size = sum(weight.numel() for weight in model.parameters())
    small = len(network.places) <= MOST_TOKENS and size <= MOST_WEIGHTS
    extras = options["window"] or options["gate"] or model.context_channels
    plain = options["attention"] != "full" and not extras
    whole = len(grid) == 2 and not any(side % options["patch"] for side in grid)
    if not (small and plain and whole and (model.shape, model.frame) == (law.shape, law.frame)):
        raise ValueError(
            f"model has the shape {model.shape}, and law {law.shape}. Make them one (N, H, W), in "
            f"up to {MOST_TOKENS} whole patches and {MOST_WEIGHTS:,} weights, with factorised "
            "attention and no window, gate or context."
        )
    seen = law.standardised(model.normalisation)
    weights = dict(network.state_dict())
    weights["positions"] = (network.positions[:, None] + network.patch_embeddings).flatten(0, 1)
    for k, block in enumerate(cast(list[SpacetimeBlock], network.blocks)):
        weights[f"blocks.{k}.rotation"] = turns(block.angles(network.places))
    frame_variances, frame_modes = torch.linalg.eigh(law.temporal_cov)
    data = {
        "network": {"weights": weights, "depth": options["depth"], "heads": options["heads"]},
        "patch": options["patch"],
        "clean": seen.sample(1, seed=0)[0],
        "frameVariances": frame_variances * seen.channel_cov[0, 0],
        "frameModes": frame_modes,
        "waves": torus_spectrum(law.spatial_kernel, law.grid)[0],
        "drift": drift_angles(law.grid, law.wind),
    }
    pairs = range(options["depth"] // 2)
    controls = {
        "frame": slider("frame i", 0, length - 1, (length - 1) // 2, whole=True),
        "t": time_slider(0.1, latest=2.0),
        "pair": choice("blocks", (f"{2 * k + 1} and {2 * k + 2}" for k in pairs)),
        "head": choice("head", range(1, options["heads"] + 1)),
        "row": dragged(0, grid[0] - 1, (grid[0] - 1) // 2, whole=True),
        "column": dragged(0, grid[1] - 1, (grid[1] - 1) // 2, whole=True),
    }
    alt = "A noisy frame, where one of its patches attends, and the score's response to one pixel."
    return Live("looks", alt, controls, data)
