"""The denoising loss, and the noise that it is measured on (Chapter 6)."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from gpdit.diffusion.schedule import HORIZON, T0, denoising_loss, signal_and_noise, training_times

Predictor = Callable[..., Tensor]


class Batch(NamedTuple):
    """Clean sequences, each with a diffusion time, a noise draw and a context of k ≥ 0 features.

    `known` is the weight of each entry's loss: 0 if it is imputed. It may broadcast.
    """

    clean: Tensor
    t: Tensor
    z: Tensor
    context: Tensor
    known: Tensor


def draw_batch(
    clean: Tensor,
    generator: torch.Generator,
    context: Tensor | None = None,
    known: Tensor | None = None,
    lateness: float = 0.0,
) -> Batch:
    """Noise each sequence twice, with the antithetic z and −z, at rising stratified times.

    With `lateness`, large times are drawn more often, and `late_weights` allows for that.
    """
    size, device, dtype = len(clean), clean.device, clean.dtype
    source: dict[str, Any] = {"generator": generator, "device": generator.device, "dtype": dtype}
    jitter = torch.rand(size, **source).to(device)
    even = (torch.arange(size, device=device) + jitter) / size
    t = training_times(even + lateness * even * (1 - even))
    z = torch.randn(clean.shape, **source).to(device)
    context = clean[..., :0] if context is None else context
    known = clean.new_ones(size, 1, 1) if known is None else known
    clean, context, known = (part.repeat(2, 1, 1) for part in (clean, context, known))
    return Batch(clean, t.repeat(2), torch.cat([z, -z]), context, known)


def late_weights(t: Tensor, lateness: float) -> Tensor:
    """What each loss counts: e^(lateness·t), with the bias of the drawn times undone."""
    quantiles = (t / T0).log() / math.log(HORIZON / T0)
    # The log-uniform density over the drawn one is the slope of q = u + b·u(1 − u), written in q.
    return ((1 + lateness) ** 2 - 4 * lateness * quantiles).sqrt() * (lateness * t).exp()


def predict(network: Predictor, x: Tensor, t: Tensor, context: Tensor) -> Tensor:
    """A network's v. A context with no features is not passed on."""
    # Copies, so that a network may change its inputs in place.
    keywords = {"context": context.clone()} if context.shape[2] else {}
    v = network(x.clone(), t.clone(), **keywords)
    if (shape := getattr(v, "shape", None)) != x.shape:
        got = f"a {type(v).__name__}" if shape is None else f"shape {tuple(shape)}"
        raise ValueError(
            f"The network returned {got} for x of shape {tuple(x.shape)}. Make its forward "
            "return v, with the shape of x."
        )
    return v


def denoising_losses(network: Predictor, batch: Batch, weighting: str = "dt") -> Tensor:
    """The mean loss of each sequence, in which an entry that is not known counts as 0."""
    times = batch.t[:, None, None]
    signal, noise = signal_and_noise(times)
    x = signal * batch.clean + noise * batch.z
    v = predict(network, x, batch.t, batch.context)
    return (denoising_loss(v, x, batch.z, times, weighting) * batch.known).mean((1, 2))
