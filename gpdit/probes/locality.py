"""The least error of any score that sees only nearby frames (Chapter 10)."""

from collections import Counter

import torch

from gpdit.diffusion.schedule import as_times, measuring_times, signal_and_noise
from gpdit.inputs import Array, count
from gpdit.process import GaussianProcess
from gpdit.process.gaussian_process import require_process


def locality_floor(gp: GaussianProcess, reach: int, times: Array | None = None) -> float:
    """The smallest `score_error` of a score whose frame i sees only the frames within `reach`.

    No network of that reach does better, however large or well trained. `times` replaces the 16
    times of `score_error`.
    """
    require_process(gp)
    reach = min(count("reach", reach, least=0), gp.length - 1)
    times = measuring_times() if times is None else as_times(times).double().flatten()
    if (times == 0).any():
        raise ValueError("times holds 0, where there may be no score. Pass times above 0.")
    signal, noise = signal_and_noise(times[:, None, None])
    spatial = torch.linalg.eigvalsh(gp.spatial_cov).clamp(min=0)
    # By stationarity, what a frame can know depends only on the size of its view and its place.
    places: dict[int, Counter[int]] = {}
    for i in range(gp.length):
        first, last = max(0, i - reach), min(gp.length - 1, i + reach)
        places.setdefault(last - first + 1, Counter())[i - first] += 1
    known = torch.zeros_like(times)
    for size, counts in places.items():
        values, vectors = torch.linalg.eigh(gp.temporal_cov[:size, :size])
        precisions = 1 / (signal**2 * torch.outer(values.clamp(min=0), spatial) + noise**2)
        weights = times.new_tensor(list(counts.values())) @ vectors[list(counts)].square()
        known += precisions.sum(dim=2) @ weights
    return (1 - known / (1 / gp.spectrum(times)).sum(dim=1)).clamp(min=0).mean().item()
