"""The denoising loss, and the noise that it is measured on (Chapter 6)."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from gpdit.diffusion.schedule import denoising_loss, signal_and_noise, training_times

Predictor = Callable[..., Tensor]


class Batch(NamedTuple):
    """Clean sequences, each with a diffusion time, a noise draw and a context of k ≥ 0 features."""

    clean: Tensor
    t: Tensor
    z: Tensor
    context: Tensor


def draw_batch(clean: Tensor, generator: torch.Generator, context: Tensor | None = None) -> Batch:
    """Noise each sequence twice, with z and −z, at stratified times."""
    size, device, dtype = len(clean), clean.device, clean.dtype
    jitter = torch.rand(size, generator=generator, device=device, dtype=dtype)
    t = training_times((torch.arange(size, device=device) + jitter) / size)
    z = torch.randn(clean.shape, generator=generator, device=device, dtype=dtype)
    context = clean[..., :0] if context is None else context
    return Batch(clean.repeat(2, 1, 1), t.repeat(2), torch.cat([z, -z]), context.repeat(2, 1, 1))


def predict(network: Predictor, x: Tensor, t: Tensor, context: Tensor) -> Tensor:
    """A network's v. A context with no features is not passed on."""
    # Copies, so that a network may change its inputs in place.
    told = {"context": context.clone()} if context.shape[2] else {}
    v = network(x.clone(), t.clone(), **told)
    if (shape := getattr(v, "shape", None)) != x.shape:
        got = f"a {type(v).__name__}" if shape is None else f"shape {tuple(shape)}"
        raise ValueError(
            f"The network returned {got} for x of shape {tuple(x.shape)}. Make its forward "
            "return v, with the shape of x."
        )
    return v


def denoising_losses(network: Predictor, batch: Batch, weighting: str = "dt") -> Tensor:
    """The mean loss of each sequence."""
    times = batch.t[:, None, None]
    signal, noise = signal_and_noise(times)
    x = signal * batch.clean + noise * batch.z
    v = predict(network, x, batch.t, batch.context)
    return denoising_loss(v, x, batch.z, times, weighting).mean((1, 2))
