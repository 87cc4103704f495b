"""Explorers that compute in the browser, with no kernel and no network.

End a notebook cell with one. ``.starting(t=0.5)`` chooses where its controls begin.
"""

from gpdit.viz.live.algorithms import blocks, bowl, hats, indicator, race, ramps, window
from gpdit.viz.live.errors import budget, estimation, sweep
from gpdit.viz.live.fields import looks, wind
from gpdit.viz.live.filling import drawn_gaps
from gpdit.viz.live.iteration import stamps
from gpdit.viz.live.learning import attention, generation, head, heads, training
from gpdit.viz.live.mixtures import beliefs, guidance
from gpdit.viz.live.processes import (
    denoising,
    departure,
    diffusion,
    field,
    gaps,
    kronecker,
    paths,
    reach,
    spectrum,
)
from gpdit.viz.live.view import Live

__all__ = [
    "Live",
    "attention",
    "beliefs",
    "blocks",
    "bowl",
    "budget",
    "denoising",
    "departure",
    "diffusion",
    "drawn_gaps",
    "estimation",
    "field",
    "gaps",
    "generation",
    "guidance",
    "hats",
    "head",
    "heads",
    "indicator",
    "kronecker",
    "looks",
    "paths",
    "race",
    "ramps",
    "reach",
    "spectrum",
    "stamps",
    "sweep",
    "training",
    "wind",
    "window",
]
