"""The model with which a run begins: a new one, or a copy of an earlier one (Chapter 6)."""

import warnings
from typing import Any

import torch

from gpdit.diffusion import Normalisation
from gpdit.models.architectures import Architecture, resolve
from gpdit.training.bounds import Bounds
from gpdit.training.examples import TrainingData
from gpdit.training.model import DiffusionModel
from gpdit.training.recipe import Recipe
from gpdit.training.storage import named_digest


class _Unchosen(str):
    """A default that can be told from the same name when it is passed."""


DIT = _Unchosen("dit")
FAR = 3
# The usual rate would first shake trained weights far from where they are.
GENTLE = Recipe(learning_rate=0.003)


def new_model(
    data: TrainingData,
    architecture: Architecture,
    options: dict[str, Any],
    standardise: bool,
    seed: int,
) -> DiffusionModel:
    clean = data.examples.clean
    units = Normalisation.fit(clean) if standardise else Normalisation.identity(data.shape[1])
    model = DiffusionModel(architecture, data.shape, units, options, seed, data.context_channels)
    model.bounds = Bounds.of(clean)
    return model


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
    theirs = dict(zip(ours, (start.architecture, start.shape, start.context_channels), strict=True))
    for key, value in (options | ours).items():
        if (other := (start.options | theirs).get(key)) != _listed(value, other):
            raise ValueError(
                f"start has {key}={other!r}, and this call {value!r}. Pass what start has, or "
                "train a new model."
            )
    kind, units, seed = type(start.network), start.normalisation, start.weights_seed
    model = DiffusionModel(kind, start.shape, units, start.options, seed, start.context_channels)
    weights = start.network.state_dict()
    model.network.load_state_dict(weights)
    model.architecture, model.columns = start.architecture, start.columns
    model.bounds = Bounds.of(data.examples.clean)
    model.history.settings["start_sha256"] = named_digest(weights | vars(units))
    return model


def warn_of_odd_scales(model: DiffusionModel, data: TrainingData) -> None:
    """The schedule suits data of mean 0 and scale 1, which a network cannot make up for."""
    frames, units = data.examples.clean.double().flatten(0, 1), model.normalisation
    spread, mean = torch.std_mean(frames, dim=0, correction=0)
    scale, offset = spread / units.scale, units.standardise(mean).abs()
    for k in ((offset > FAR) | (scale > FAR) | (scale < 1 / FAR)).nonzero()[:1, 0].tolist():
        warnings.warn(
            f"Channel {k} of data is {mean[k]:.4g} ± {spread[k]:.3g}, but this model suits about "
            f"{units.shift[k]:.4g} ± {units.scale[k]:.3g}, so its samples will have the wrong mean "
            "or spread. Train with standardise=True and no start, and drop constant channels.",
            stacklevel=5,
        )


def _listed(value: object, stored: object) -> object:
    """A tuple of options is stored as a list."""
    return list(value) if isinstance(value, tuple) and isinstance(stored, list) else value
