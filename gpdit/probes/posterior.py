"""What a score believes about which law of a mixture it is looking at (Chapter 17)."""

import torch
from torch import Tensor

from gpdit.diffusion import Score
from gpdit.diffusion.law import noisy_draws
from gpdit.diffusion.score import evaluate
from gpdit.evaluation.units import law_seen_by
from gpdit.inputs import Array, count, positive
from gpdit.probes.activations import activations
from gpdit.process import Mixture
from gpdit.randomness import make_generator

RIDGE = 1e-6


def mixture_seen_by(score: Score, law: Mixture) -> Mixture:
    if not isinstance(law, Mixture):
        raise TypeError(f"law is a {type(law).__name__}. Pass a Mixture.")
    seen = law_seen_by(score, law)
    assert isinstance(seen, Mixture)
    return seen


@torch.no_grad()
def implied_posterior(score: Score, law: Mixture, x: Array, t: Array) -> Tensor:
    """The ``(batch, K)`` weights, adding up to 1, with which the laws' scores best make `score`.

    Of the exact score they are the posterior, if the K scores are affinely independent. Nothing is
    fitted beforehand, and a weight may be negative. `x` is in the units of `score`.
    """
    law = mixture_seen_by(score, law)
    x = law.frame.unflatten(law.frame.sequences("x", x, law.shape[0]).double())
    scores = torch.stack([part.score(x, t).flatten(1) for part in law.laws], dim=2)
    weights = law.weights.to(x)
    centre = scores @ weights
    miss = evaluate(score, x, torch.as_tensor(t)).flatten(1) - centre
    change = (torch.linalg.pinv(scores - centre[..., None], rtol=1e-9) @ miss[..., None])[..., 0]
    return weights + change - weights * change.sum(dim=1, keepdim=True)


def posterior_read_out(
    model: Score, law: Mixture, t: float, n: int = 512, seed: int | None = 0, shuffled: bool = False
) -> Tensor:
    """How much of the exact posterior a linear probe finds in the mean token after each block.

    The result is R² on `n` fresh sequences, of a regression that was fitted to `n` others. Its
    first entry is for the tokens that enter the first block. `shuffled` fits to the posteriors of
    the wrong sequences, as a control.
    """
    law, generator = mixture_seen_by(model, law), make_generator(seed, "posterior probe")
    times = torch.full((2 * count("n", n, least=2),), positive("t", t), dtype=torch.float64)
    x = law.frame.unflatten(noisy_draws(law, times, generator))
    pooled = [activations(model, "tokens", part, t).mean(dim=2) for part in x.split(32)]
    (fitted, tested), (known, truth) = (
        torch.cat(pooled, 1).chunk(2, 1),
        law.posterior(x, t).chunk(2),
    )
    known = known.roll(int(shuffled), dims=0)
    centre, level = fitted.mean(dim=1, keepdim=True), known.mean(dim=0)
    inverse = torch.linalg.pinv(fitted - centre, rtol=RIDGE)
    guesses = level + (tested - centre) @ inverse @ (known - level)
    return 1 - (guesses - truth).square().sum((1, 2)) / (truth - level).square().sum()
