"""The model with which a run begins: a new one, or a copy of an earlier one (Chapter 6)."""

import copy
from dataclasses import replace
from typing import Any

import torch

from gpdit.diffusion import Normalisation
from gpdit.frames import Frame, axes
from gpdit.inputs import Array, warn
from gpdit.models.architectures import Architecture, resolve
from gpdit.models.gate import is_overdispersed
from gpdit.training.examples import TrainingData
from gpdit.training.model import DiffusionModel, History
from gpdit.training.recipe import Recipe
from gpdit.training.storage import named_digest


class _Unchosen(str):
    """A default that can be told from the same name when it is passed."""


DIT = _Unchosen("dit")
FAR = 3
GATED = ("dit", "spacetime")
# The usual rate would first shake trained weights far from where they are.
FINE_TUNING_RATE = 0.003


def chosen_architecture(architecture: Architecture, data: Array) -> Architecture:
    """Unless another is named, clips get a network with patches."""
    return "spacetime" if architecture is DIT and axes(data) > 3 else architecture


def fine_tuning_recipe(recipe: Recipe | None) -> Recipe:
    """A rate that is chosen to spare trained weights is not raised, however short the run."""
    return replace(recipe or Recipe(learning_rate=FINE_TUNING_RATE), haste_at_any_rate=False)


def new_model(
    data: TrainingData,
    architecture: Architecture,
    options: dict[str, Any],
    standardise: bool,
    seed: int,
) -> DiffusionModel:
    clean, d = data.examples.clean, data.frame.size
    units = Normalisation.fit(clean, data.frame) if standardise else Normalisation.identity(d)
    options = _with_gate(options, resolve(architecture)[0], data, units)
    sizes = data.shape, units, options, seed, data.context_channels
    return DiffusionModel(architecture, *sizes, frame=data.frame, context_frame=data.context_frame)


def _with_gate(
    options: dict[str, Any], name: str, data: TrainingData, units: Normalisation
) -> dict[str, Any]:
    """`options`, with a gate if the data looks like a mixture, unless the user has decided."""
    # A gate would see past a window. Beside a Gaussian start, it did not pay on a real record.
    unsuited = options.get("window") is not None or options.get("gaussian_start")
    if name not in GATED or options.get("gate") is not None or unsuited:
        return options
    frame = data.frame if name == "spacetime" else Frame((data.frame.size,))
    return options | {"gate": is_overdispersed(data.examples.clean, frame, units)}


def continued_model(
    start: DiffusionModel, data: TrainingData, architecture: Architecture, options: dict[str, Any]
) -> DiffusionModel:
    """A model with the network, weights and units of `start`, and none of its history."""
    if not isinstance(start, DiffusionModel):
        raise TypeError(
            f"start is a {type(start).__name__}. Pass a model from gpdit.train or gpdit.load."
        )
    name = start.architecture if architecture is DIT else resolve(architecture)[0]
    ours = {"architecture": name, "(N, d)": data.shape, "context features": data.context_channels}
    theirs = dict(
        zip(ours, (start.architecture, start.flat_shape, start.context_channels), strict=True)
    )
    for key, value in (options | ours).items():
        if (other := (start.options | theirs).get(key)) != value:
            raise ValueError(
                f"start has {key}={other!r}, and this call {value!r}. Pass what start has, or "
                "train a new model."
            )
    if (start.frame, start.context_frame) != (data.frame, data.context_frame):
        raise ValueError(
            f"start has frames of shape {start.frame.shape}, with {len(start.frame.missing):,} "
            "missing cells. Pass data and a context that are laid out as its own were."
        )
    model = copy.deepcopy(start, {id(start.snapshots): {}, id(start.history): History()})
    # A model is frozen whole, so if some weights are unfrozen, the rest are to stay as they are.
    if any(weight.requires_grad for weight in start.parameters()):
        model.frozen = {n for n, w in start.network.named_parameters() if not w.requires_grad}
    model.requires_grad_(False).eval()
    model._context, units = None, start.normalisation
    model.history.settings["start_sha256"] = named_digest(
        start.network.state_dict() | {"shift": units.shift, "scale": units.scale}
    )
    return model


def warn_of_odd_scales(model: DiffusionModel, data: TrainingData) -> None:
    """The schedule suits data of mean 0 and scale 1, which a network cannot make up for."""
    frames, units = data.examples.clean.double().flatten(0, 1), model.normalisation
    spread, mean = torch.std_mean(frames, dim=0, correction=0)
    spread = model.frame.pooled(spread.square()).sqrt()
    scale = spread / units.scale
    offset = model.frame.pooled((mean - units.shift).abs()) / units.scale
    for k in ((offset > FAR) | (scale > FAR) | (scale < 1 / FAR)).nonzero()[:1, 0].tolist():
        warn(
            f"Channel {model.frame.channel_of[k]} of data is {mean[k]:.4g} ± {spread[k]:.3g}, but "
            f"this model suits about {units.shift[k]:.4g} ± {units.scale[k]:.3g}, so its samples "
            "will have the wrong mean or spread. Train with standardise=True and no start, and "
            "drop constant channels."
        )
