"""The package's numbers in the form that the browser reads: see ``web/payload.js``."""

import base64
import json
from typing import Any

import torch
from torch import Tensor

from gpdit.diffusion.units import units_of
from gpdit.models import DiT
from gpdit.process import GaussianProcess
from gpdit.process.gaussian_process import require_process
from gpdit.training import DiffusionModel

LONGEST, MOST_CHANNELS = 128, 8
# Options of a DiT that the browser's forward pass does not have, with the values that it assumes.
PLAIN_DIT = {"window": None, "layer_norm": False, "ends": 0, "gaussian_start": False}
MOST_WEIGHTS = 250_000


def to_json(value: object) -> str:
    """JSON that is safe inside a script element. Tensors keep every bit."""
    return json.dumps(value, default=_tensor, allow_nan=False).replace("<", r"\u003c")


def _tensor(value: Tensor) -> dict[str, Any]:
    bits = 32 if value.dtype == torch.float32 else 64
    raw = value.numpy(force=True).astype(f"<f{bits // 8}").tobytes()
    return {"tensor": base64.b64encode(raw).decode(), "bits": bits, "shape": list(value.shape)}


def process_data(gp: GaussianProcess, *, centred: bool = True) -> dict[str, Tensor]:
    """The kernel and Σ of a process that is small enough to redraw at once."""
    require_process(gp)
    if not 2 <= gp.length <= LONGEST or gp.channels > MOST_CHANNELS:
        raise ValueError(
            f"gp has the shape {gp.shape}. An explorer takes 2 to {LONGEST} frames, and up to "
            f"{MOST_CHANNELS} channels."
        )
    if centred and gp.mean.any():
        raise ValueError("gp has a mean, which this explorer cannot show. Pass a centred process.")
    return {"correlations": gp.correlations, "spatial": gp.spatial_cov}


def shape_data(gp: GaussianProcess) -> dict[str, Any]:
    """The length and Σ, for a scene whose sliders choose the kernel."""
    return {"spatial": process_data(gp)["spatial"], "length": gp.length}


def trained_data(model: DiffusionModel, gp: GaussianProcess) -> dict[str, Any]:
    """A DiT's weights, with the process that it learned, in the units that it works in."""
    network = getattr(model, "network", None)
    if type(network) is not DiT or network.context_channels:
        raise TypeError("model is no trained 'dit' without a context. Pass one from gpdit.train.")
    if other := {k: network.options[k] for k, v in PLAIN_DIT.items() if network.options[k] != v}:
        raise ValueError(f"model has the options {other}, which the browser lacks. Leave them out.")
    if (size := sum(weight.numel() for weight in network.parameters())) > MOST_WEIGHTS:
        raise ValueError(f"model has {size:,} weights. An explorer takes {MOST_WEIGHTS:,}.")
    process_data(gp, centred=False)
    if gp.shape != model.shape:
        raise ValueError(f"gp has the shape {gp.shape}, and model {model.shape}. Make them equal.")
    seen = gp.standardised(units_of(model, gp.channels))
    tables = network.state_dict() | {"rotation": network.rotation}
    weights = {name: weight.float() for name, weight in tables.items()}
    sizes = {name: network.options[name] for name in ("depth", "heads")}
    process = process_data(seen, centred=False) | {"mean": seen.mean}
    return {"network": {"weights": weights, **sizes}, **process}
