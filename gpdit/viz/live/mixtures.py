"""The explorers of a law that has to be inferred, and of guidance towards one (Chapter 17)."""

import math

import torch

from gpdit.diffusion import Score, time_grid
from gpdit.diffusion.schedule import HORIZON, T0, signal_and_noise
from gpdit.probes.posterior import implied_posterior, mixture_seen_by
from gpdit.process import FieldProcess, GaussianProcess, Mixture
from gpdit.randomness import make_generator
from gpdit.viz.live.controls import choice, slider
from gpdit.viz.live.view import Live, Play

CLIPS, STEPS, MOST_LAWS, MOST_VALUES, LONGEST = 4, 48, 12, 4096, 48
# Rows run downwards.
ARROWS = "→↘↓↙←↖↑↗"


def beliefs(score: Score, law: Mixture) -> Live:
    """The posterior over the winds of a mixture of fields, beside the one that `score` implies.

    `law` has up to 12 fields of one channel and 4,096 values. Both posteriors are computed in
    advance, at 49 times.
    """
    seen = mixture_seen_by(score, law)
    winds = [part.wind for part in seen.laws if isinstance(part, FieldProcess)]
    small = len(winds) <= MOST_LAWS and math.prod(law.shape) <= MOST_VALUES
    if not (small and len(winds) == len(law.laws) and len(law.shape) == 3):
        raise ValueError(
            f"law has {len(law.laws)} laws of shape {law.shape}. Pass up to {MOST_LAWS} fields of "
            f"shape (N, H, W), with up to {MOST_VALUES:,} values."
        )
    clean, labels = seen.labelled_sample(CLIPS, seed=0)
    z = torch.randn(clean.shape, generator=make_generator(0, "beliefs"), dtype=torch.float64)
    times = time_grid(STEPS)
    signal, noise = signal_and_noise(times[:, None, None, None])
    paths = [signal * clip + noise * draw for clip, draw in zip(clean, z, strict=True)]
    turns = (round(4 * math.atan2(*wind) / math.pi) for wind in winds)
    data = {
        "clean": clean,
        "noise": z,
        "labels": labels.tolist(),
        "names": [ARROWS[k] if any(wind) else "·" for k, wind in zip(turns, winds, strict=True)],
        "times": times,
        "exact": torch.stack([seen.posterior(x, times) for x in paths]),
        "trained": torch.stack([implied_posterior(score, law, x, times) for x in paths]),
    }
    controls = {
        "t": slider("diffusion time t", HORIZON, T0, 2.0, log=True),
        "frame": slider("frame i", 0, law.shape[0] - 1, 0, whole=True),
        "clip": choice("clip", range(1, CLIPS + 1)),
    }
    alt = "A noisy frame, a pair of bars for each wind, and the true wind's probability in time."
    return Live("beliefs", alt, controls, data, Play("t"))


def guidance(law: Mixture) -> Live:
    """Guided samples of one law of a mixture, by the exact scores.

    `law` has up to 12 centred processes of one channel and 48 frames. The axes suit a variance
    of 1.
    """
    parts = [part for part in getattr(law, "laws", ()) if isinstance(part, GaussianProcess)]
    fits = all(p.channels == 1 and p.length <= LONGEST and not p.mean.any() for p in parts)
    if not (parts and fits and len(parts) == len(law.laws) <= MOST_LAWS):
        raise ValueError(
            f"law is not a Mixture of up to {MOST_LAWS} centred processes, each with one channel "
            f"and up to {LONGEST} frames. Pass one that is."
        )
    kernels = torch.stack([part.correlations * part.spatial_cov[0] for part in parts])
    controls = {
        "scale": slider("guidance scale", 0, 10, 4),
        "law": choice("towards law", range(1, len(parts) + 1)),
    }
    alt = "A sample with guidance and without, and the covariance by lag of many."
    return Live("guidance", alt, controls, {"kernels": kernels, "weights": law.weights})
