"""The explorers of Chapter 17, against the package."""

import pytest

import gpdit
from gpdit.diffusion import time_grid
from gpdit.diffusion.samplers import flow
from gpdit.probes import implied_posterior
from gpdit.viz import live

from catalogue import CLOUDS, RHYTHMS, WINDS, agree, explorer, tensor


def test_beliefs(computed):
    model = gpdit.pretrained("winds")
    seen = WINDS.standardised(model.normalisation)
    for state, result in computed(explorer("beliefs")):
        x, t = tensor([result["x"]]), result["time"]
        assert t == pytest.approx(state["t"], rel=0.08)
        agree([result["exact"]], seen.posterior(x, t))
        assert implied_posterior(model, WINDS, x, t)[0].tolist() == pytest.approx(
            result["trained"], abs=1e-3
        )


def test_guidance(computed):
    for state, result in computed(explorer("guidance")):
        own, start = RHYTHMS.laws[state["law"]].score, tensor(result["start"])[..., None]
        for name, scale in (("plain", 1), ("guided", state["scale"])):
            *_, (_, drawn) = flow(gpdit.guided(own, RHYTHMS.score, scale), start, time_grid(20))
            agree(result[name], drawn[..., 0], 1e-6)


def test_a_mixture_of_the_wrong_kind_is_refused():
    with pytest.raises(ValueError, match="fields"):
        live.beliefs(RHYTHMS.score, RHYTHMS)
    for law in (WINDS, CLOUDS):
        with pytest.raises(ValueError, match="centred processes"):
            live.guidance(law)
