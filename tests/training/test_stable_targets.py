"""The averaged target and the later times change the gradient's noise, and not its mean."""

import math

import pytest
import torch

from gpdit.diffusion.schedule import HORIZON, T0, signal_and_noise
from gpdit.evaluation import EmpiricalScore
from gpdit.models import DiT
from gpdit.process import standard_process
from gpdit.ranks import Ranks
from gpdit.training import Recipe
from gpdit.training.denoising import DenoisingSteps
from gpdit.training.examples import Examples
from gpdit.training.objective import denoising_losses, draw_batch, late_weights
from gpdit.training.stable_targets import References

DATA = standard_process(3, 1).sample(12, seed=0)
LABELS = (torch.arange(12) % 2).double()[:, None, None].expand(-1, 3, -1)
KNOWN = (torch.rand(DATA.shape, generator=torch.Generator().manual_seed(0)) < 0.7).double()


def batches(examples, size):
    generator = torch.Generator().manual_seed(1)
    chosen = torch.randint(12, (size,), generator=generator)
    clean, context, known = examples.rows(chosen)
    plain = draw_batch(clean, generator, context, known)
    return plain, References(examples).stabilised(plain, chosen.repeat(2))


def noisy(batch):
    signal, noise = signal_and_noise(batch.t[:, None, None])
    return signal * batch.clean + noise * batch.z


def test_the_target_is_the_score_of_the_training_set_at_the_same_point():
    plain, stable = batches(Examples.of(DATA), 50)
    torch.testing.assert_close(noisy(stable), noisy(plain))
    score = -stable.z / signal_and_noise(stable.t[:, None, None])[1]
    torch.testing.assert_close(score, EmpiricalScore(DATA)(noisy(plain), plain.t))


@pytest.mark.parametrize(
    "examples",
    [
        Examples.of(DATA),
        Examples.of(DATA + 2 * LABELS)._replace(context=LABELS),
        Examples.of(DATA)._replace(known=KNOWN),
    ],
    ids=["plain", "context", "gaps"],
)
def test_the_gradient_keeps_its_mean_and_loses_variance(examples):
    def slopes(batch):
        weight = torch.zeros(len(batch.t), 3, 1, dtype=DATA.dtype, requires_grad=True)

        def network(x, t, context=0):
            return weight * (x + 2 * context - 1)

        denoising_losses(network, batch, "dt").sum().backward()
        return weight.grad.unflatten(0, (2, -1)).mean(dim=0)

    plain, stable = map(slopes, batches(examples, 40_000))
    change = plain - stable
    assert (change.mean(0).abs() < 4 * change.std(0) / math.sqrt(len(change))).all()
    assert (stable.var(0) < plain.var(0)).all()


def test_blocks_hold_every_sequence_once():
    blocks = References.blocks(Examples.of(DATA), 5)
    assert [len(block.rows) for block in blocks] == [4, 4, 4]
    assert torch.equal(torch.cat([block.examples.clean for block in blocks]), DATA)


@pytest.mark.parametrize("lateness", [0.0, 0.5, 0.99])
def test_weighted_times_are_log_uniform(lateness):
    generator = torch.Generator().manual_seed(0)
    t = draw_batch(torch.zeros(20_000, 1, 1).double(), generator, lateness=lateness).t
    span = math.log(HORIZON / T0)
    importance = late_weights(t, lateness) / (lateness * t).exp()
    assert importance.mean() == pytest.approx(1, rel=1e-3)
    assert (importance * t).mean() == pytest.approx((HORIZON - T0) / span, rel=1e-3)
    assert (t / T0).log().mean() / span == pytest.approx(0.5 + lateness / 6, rel=1e-3)


@pytest.mark.parametrize(
    ("steps", "context", "share"), [(800, 0, 0.6), (799, 0, 0.5), (800, 1, 0.5)]
)
def test_only_a_long_run_with_no_context_leans_to_large_times(steps, context, share):
    denoising = DenoisingSteps(
        DiT(*DATA.shape[1:], seed=0),
        Examples.of(DATA)._replace(context=DATA[..., :context]),
        steps=steps,
        recipe=Recipe(batch_size=1000),
        generator=torch.Generator().manual_seed(0),
        ranks=Ranks(),
    )
    quantiles = (denoising.draw().t / T0).log() / math.log(HORIZON / T0)
    assert quantiles.mean() == pytest.approx(share, rel=1e-2)


@pytest.mark.parametrize(
    "wrong", [{"lateness": 1}, {"lateness": -0.1}, {"lateness": math.nan}, {"references": 0}]
)
def test_a_bad_setting_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Recipe(**wrong)
