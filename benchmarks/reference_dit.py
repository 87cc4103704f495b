"""The usual recipe for a DiT, tuned for small data, as a peer for `gpdit.train`.

It follows Peebles and Xie (2023): layer norm, adaLN-Zero, sinusoidal positions, a predicted noise,
AdamW at a constant rate and a running mean of the weights. The tuning is a small size, a rate of
0.001 in place of 0.0001, and log-uniform times.
"""

import copy
import time
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from gpdit.diffusion import Score, sigma
from gpdit.diffusion.schedule import signal_and_noise, training_times
from gpdit.models.layers import linear, waves

WIDTH, DEPTH, HEADS, BATCH, RATE = 64, 4, 4, 32, 1e-3


def modulate(y: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    return functional.layer_norm(y, (WIDTH,)) * (1 + scale) + shift


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.modulation = linear(WIDTH, 6 * WIDTH)
        self.attention = nn.MultiheadAttention(WIDTH, HEADS, batch_first=True)
        self.within = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, y: Tensor, condition: Tensor) -> Tensor:
        knobs = self.modulation(condition).chunk(6, dim=-1)
        tokens = modulate(y, *knobs[:2])
        y = y + knobs[2] * self.attention(tokens, tokens, tokens, need_weights=False)[0]
        return y + knobs[5] * self.within(modulate(y, *knobs[3:5]))


class ReferenceDiT(nn.Module):
    positions: Tensor

    def __init__(self, length: int, channels: int) -> None:
        super().__init__()
        self.embed, self.read_out = nn.Linear(channels, WIDTH), linear(WIDTH, channels)
        self.register_buffer("positions", waves(torch.arange(float(length)), WIDTH, 1.0, 1e-4))
        self.time = nn.Sequential(
            nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU()
        )
        self.blocks = nn.ModuleList(Block() for _ in range(DEPTH))
        self.modulation = linear(WIDTH, 2 * WIDTH)

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        condition = self.time(waves(t.log(), WIDTH, 2.0, 0.05))[:, None]
        y = self.embed(x) + self.positions
        for block in self.blocks:
            y = block(y, condition)
        return self.read_out(modulate(y, *self.modulation(condition).chunk(2, dim=-1)))


class ReferenceRun:
    """Trains on the device of `data`."""

    def __init__(self, data: Tensor, seed: int, batch: int = BATCH) -> None:
        torch.manual_seed(seed)
        self.data, self.batch, self.steps = data.float(), batch, 0
        self.network = ReferenceDiT(*data.shape[1:]).to(data.device)
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        self.weights = [*self.network.parameters()]
        self.optimiser = torch.optim.AdamW(self.weights, RATE, weight_decay=0, fused=True)

    def step(self) -> None:
        self.steps, device = self.steps + 1, self.data.device
        clean = self.data[torch.randint(len(self.data), (self.batch,), device=device)]
        t, z = training_times(torch.rand(self.batch, device=device)), torch.randn_like(clean)
        signal, noise = signal_and_noise(t[:, None, None])
        functional.mse_loss(self.network(signal * clean + noise * z, t), z).backward()
        self.optimiser.step()
        self.optimiser.zero_grad()
        with torch.no_grad():
            torch._foreach_lerp_(
                [*self.average.parameters()], [*self.weights], 10 / (self.steps + 9)
            )

    def score(self, x: Tensor, t: float | Tensor) -> Tensor:
        noise = self.average(x.float(), torch.as_tensor(t).float().expand(len(x)))
        return -noise.to(x) / sigma(t)


def train_reference(data: Tensor, stops: list[float], seed: int) -> Iterator[Score]:
    """Yield the score after each of `stops` seconds. The clock stands while it is measured."""
    run, elapsed = ReferenceRun(data, seed), 0.0
    for stop in stops:
        while elapsed < stop:
            start = time.perf_counter()
            run.step()
            elapsed += time.perf_counter() - start
        yield run.score
