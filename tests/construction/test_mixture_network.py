"""The transformer for a mixture, against the exact score, and its gadgets against torch."""

import pytest
import torch

import gpdit
from gpdit.construction import Slots
from gpdit.construction.gadgets.posterior import inner_product, softmax_blocks, softmax_error
from gpdit.data import named_mixture
from gpdit.diffusion import add_noise

TIMES = torch.tensor([0.01, 0.01, 0.1, 0.5, 2.0, 8.0], dtype=torch.float64)
SENSORS, RHYTHMS = named_mixture("sensors", 5), named_mixture("two-rhythms", 10)


def shifted(mean):
    level = torch.full((4, 1), float(mean))
    return gpdit.GaussianProcess(gpdit.PoweredExponential(1, 2), 4, mean=level)


LAWS = {
    "sensors": SENSORS,
    "rhythms": RHYTHMS,
    "skies": named_mixture("skies", 2, (2, 4)),
    "windowed": gpdit.Mixture(
        gpdit.GaussianProcess(gpdit.PoweredExponential(2, ell), 24) for ell in (1, 2)
    ),
    "far apart": gpdit.Mixture([shifted(-500), shifted(500)]),
    "equal": gpdit.Mixture([shifted(1), shifted(1)], [1, 9]),
    "alone": gpdit.Mixture([shifted(1), shifted(2)], [1, 0]),
}


def noisy(law):
    return add_noise(law.sample(len(TIMES), 0), TIMES, 0)


def errors(net, law, x):
    return (net(x, TIMES) - law.score(x, TIMES)).flatten(1).norm(dim=1)


@pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
@pytest.mark.parametrize("tol", [0.1, 1e-4])
def test_the_network_keeps_its_tolerance(law, tol):
    net, x = gpdit.construct_transformer(law, tol=tol), noisy(law)
    assert errors(net, law, x).max() <= tol
    assert net.error_bound(x, TIMES).max() <= tol


@pytest.mark.parametrize("method", ["gd", "momentum"])
def test_the_bound_holds_at_every_depth_and_the_error_falls(method):
    x, worst = noisy(RHYTHMS), []
    for steps in (0, 5, 20, 80):
        net = gpdit.construct_transformer(RHYTHMS, steps, method=method)
        found = errors(net, RHYTHMS, x)
        assert (found <= net.error_bound(x, TIMES) + 1e-10).all()
        worst.append(found.max())
    assert worst[-1] < worst[1] / 10


def test_a_slot_ends_with_the_posterior():
    net, x = gpdit.construct_transformer(SENSORS, tol=1e-4), noisy(SENSORS)
    tokens = net.encode(x, TIMES)
    for block in net.transformer.blocks():
        tokens = block(tokens)
    found = net.transformer.slots.unpack(tokens)["weights"]
    assert found.allclose(SENSORS.posterior(x, TIMES)[:, None], atol=1e-5)


def test_the_encoder_shows_no_token_another_frame():
    net, x = gpdit.construct_transformer(SENSORS, steps=1), noisy(SENSORS)
    changed = x.clone()
    changed[:, 0] += 1
    assert torch.equal(net.encode(x, 0.1)[:, 1:], net.encode(changed, 0.1)[:, 1:])


def test_heads_sum_an_inner_product_of_any_size():
    slots, generator = Slots(one=1, a=3, b=3, total=1), torch.Generator().manual_seed(0)
    a, b = 1e4 * torch.randn(2, 2, 7, 3, generator=generator, dtype=torch.float64)
    heads = inner_product(slots, "a", "b", slots.write("total"))
    found = slots.unpack(heads(slots.pack(one=torch.ones(1), a=a, b=b)))["total"]
    torch.testing.assert_close(found, (a * b).sum((1, 2), keepdim=True).expand(2, 7, 1))


@pytest.mark.parametrize(("squarings", "divisions"), [(0, 0), (4, 2), (8, 5), (20, 7), (45, 8)])
def test_the_softmax_is_within_its_bound(squarings, divisions):
    slots = Slots(one=1, logits=5, lead=1, deficits=5, weights=5)
    logits = torch.randn(200, 1, 5, generator=torch.Generator().manual_seed(0)).double()
    logits *= torch.logspace(-2, 3, 200)[:, None, None]
    tokens = slots.pack(one=torch.ones(3, 1), logits=logits)
    for block in softmax_blocks(slots, slots.read("logits"), 3, squarings, divisions):
        tokens = block(tokens)
    found = slots.unpack(tokens)["weights"]
    assert found.min() >= -1e-12
    assert found.sum(dim=2).max() <= 1 + 1e-12
    missed = (found - logits.softmax(dim=2)).abs().sum(dim=2).max()
    assert missed <= softmax_error(5, squarings, divisions) + 1e-11


def test_what_it_cannot_promise_is_refused():
    net, x = gpdit.construct_transformer(RHYTHMS, tol=0.1), noisy(RHYTHMS)
    with pytest.raises(ValueError, match="below t0"):
        net(x, 0.001)
    with pytest.raises(ValueError, match="beyond radius"):
        net(100 * x, 0.1)
    with pytest.raises(ValueError, match="rounded below float64"):
        net.float()(x, 0.1)
    with pytest.raises(ValueError, match="more than float64 can promise"):
        gpdit.construct_transformer(RHYTHMS, tol=1e-13)
    with pytest.raises(ValueError, match="own style"):
        gpdit.construct_transformer(RHYTHMS, tol=0.1, window=3)
    with pytest.raises(TypeError, match="no kernel"):
        gpdit.construct_transformer(gpdit.Mixture([RHYTHMS.best_gaussian()]), tol=0.1)
