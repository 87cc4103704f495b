"""The score of the sample covariance, to which a network adds a correction (Chapter 13)."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn

from gpdit.diffusion.schedule import gaussian_v
from gpdit.inputs import warn

MOST_ENTRIES = 2048
SEQUENCES_AN_ENTRY = 4


def unsuited(n: int | None, entries: int) -> str:
    """Why n sequences of Nd `entries` should have no Gaussian start, or nothing if they may."""
    if entries > MOST_ENTRIES:
        return (
            f"A Gaussian start takes sequences of up to {MOST_ENTRIES:,} values, not {entries:,}."
        )
    if n is not None and n < SEQUENCES_AN_ENTRY * entries:
        return (
            f"A Gaussian start on sequences of {entries:,} values needs about "
            f"{SEQUENCES_AN_ENTRY * entries:,} of them, and there are {n:,}."
        )
    return ""


class GaussianStart(nn.Module):
    """The v of the Gaussian with the mean and the covariance of the training sequences.

    It is measured once and never trained. Until `fit`, it is that of white noise, which is zero.
    """

    mean: Tensor
    modes: Tensor
    variances: Tensor

    def __init__(self, entries: int) -> None:
        super().__init__()
        if reason := unsuited(None, entries):
            raise ValueError(f"{reason} Pass a shorter length, fewer channels or no such start.")
        self.register_buffer("mean", torch.zeros(entries, dtype=torch.float32))
        self.register_buffer("modes", torch.eye(entries, dtype=torch.float32))
        self.register_buffer("variances", torch.ones(entries, dtype=torch.float32))

    def fit(self, data: Tensor) -> None:
        if reason := unsuited(len(data), len(self.mean)):
            warn(f"{reason} Its samples will keep too close to them.")
        rows = data.flatten(1).cpu().double()
        mean = rows.mean(dim=0)
        variances, modes = torch.linalg.eigh((rows - mean).T @ (rows - mean) / len(rows))
        self.mean.copy_(mean.float())
        self.modes.copy_(modes.float())
        self.variances.copy_(variances.clamp(min=0).float())

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        # The thin modes multiply any rounding by 1/σ.
        with nullcontext() if x.is_meta else torch.autocast(x.device.type, enabled=False):
            parts = (x.flatten(1) @ self.modes, self.mean @ self.modes, self.variances, t[:, None])
            return (gaussian_v(*parts) @ self.modes.T).view_as(x)
