"""The browser's trained networks, and its training, against the package's and autograd."""

import copy

import pytest
import torch
from torch import nn

import gpdit
from gpdit import probes
from gpdit.diffusion import time_grid
from gpdit.diffusion.samplers import flow
from gpdit.diffusion.schedule import denoising_loss, score_from_v, signal_and_noise
from gpdit.evaluation.yardsticks import EmpiricalScore
from gpdit.models.attention import attention_weights
from gpdit.models.layers import waves
from gpdit.viz import live

from catalogue import agree, explorer, shipped, tensor, trained

# The package's networks compute in float32.
SINGLE = 2e-5


def maps_of(model, x, t):
    network, maps = model.network, []
    y, condition = network.encode(x.float(), torch.tensor([float(t)]))
    for block in network.blocks:
        maps.append(block.maps(y, condition, network.rotation)[0])
        y = block(y, condition, network.rotation)
    return torch.stack(maps)


@pytest.mark.parametrize("which", ["shipped", "own", "gated"])
def test_generation(computed, which):
    (model, gp), times = trained()[which], time_grid(16)
    exact = gp.standardised(model.normalisation).score
    for state, result in computed(live.generation(model, gp)):
        place = (state["t"] / times[0]).log() / (times[1] / times[0]).log()
        step = min(int(place), 15)
        for name, score in {"exact": exact, "learned": model}.items():
            states = [y for _, y in flow(score, tensor([result["start"]]), times)]
            agree([result[name]], states[step].lerp(states[step + 1], place - step), SINGLE)


def test_attention(computed):
    for state, result in computed(explorer("attention")):
        model, gp = list(shipped().values())[state["model"]]
        x, t, frame = tensor([result["x"]]), state["t"], state["frame"]
        agree([result["score"]], model(x, t), SINGLE)
        maps = maps_of(model, x, t)
        mean = maps[state["block"] - 1].mean(0) if state["block"] else maps.mean((0, 1))
        agree(result["map"], mean, SINGLE)
        agree(result["likeness"], probes.resemblance(mean, gp.temporal_cov), 1e-4)
        agree(result["covariances"], gp.temporal_cov[frame])
        agree(result["exact"], -gp.covariance(t).inverse()[::4, 4 * frame])
        jacobian = torch.autograd.functional.jacobian(lambda x, m=model, t=t: m(x, t)[0, :, 0], x)
        agree(result["learned"], jacobian[:, 0, frame, 0], 1e-3)


@pytest.mark.parametrize("which", ["shipped", "own"])
def test_heads(computed, which):
    model, gp = trained()[which]
    spatial = gp.standardised(model.normalisation).spatial_cov
    for state, result in computed(live.heads(model, gp)):
        t, head = state["t"], (state["block"], state["head"])
        agree(result["map"], maps_of(model, tensor([result["x"]]), t)[head], SINGLE)
        product = probes.value_products(model, t)[head]
        agree(result["product"], product, SINGLE)
        goals = torch.stack([spatial, spatial.inverse()]).flatten(1)
        agree(result["now"], torch.cosine_similarity(goals, product.flatten()[None]).abs(), 1e-4)


class Perceptron(nn.ModuleList):
    def __init__(self, weights):
        sizes = [tensor(weights[f"{k}.weight"]).T.shape for k in range(3)]
        super().__init__(nn.Linear(*size, dtype=torch.float64) for size in sizes)
        self.load_state_dict({name: tensor(weight) for name, weight in weights.items()})

    def forward(self, x, t):
        y = torch.cat([x, waves(t.log(), 4, 0.8, 0.3).expand(len(x), 4)], dim=1)
        return self[2](self[1](self[0](y).relu()).relu())


def test_training_compares_with_the_exact_and_the_empirical_score(computed):
    for state, result in computed(explorer("training")):
        gp = gpdit.GaussianProcess(lambda m, q=state["q"]: q if m else 1.0, 2)
        assert len(result["run"]["data"]) == state["n"]
        scores = gp.score, EmpiricalScore(tensor(result["run"]["data"])[..., None])
        for score, own in zip(scores, result["run"]["probes"], strict=True):
            for probe in own:
                agree(probe["s"], score(tensor(probe["x"])[..., None], probe["t"])[..., 0])


def test_training_follows_autograd_and_adam_on_the_packages_loss(show):
    ask = show(explorer("training"))
    ask("Array.from({length: 20}, () => explorer.scene.advance(explorer.state))")
    before, batches, after = ask("""{
        const { run } = explorer.scene.compute(explorer.state);
        const before = JSON.parse(JSON.stringify(run.network));
        const batches = [run.batch(), run.batch()];
        for (const batch of batches) run.network.learn(batch, 0.01);
        return [before, batches, run.network.weights];
    }""")
    network = Perceptron(before["weights"])
    adam = torch.optim.Adam(network.parameters(), lr=0.01)
    for name, weight in network.named_parameters():
        moments = {"exp_avg": before["means"][name], "exp_avg_sq": before["squares"][name]}
        adam.state[weight] = {
            k: tensor(v) for k, v in (moments | {"step": before["steps"]}).items()
        }
    first = copy.deepcopy(network)
    for batch in batches:
        clean, z, t = (tensor([example[key] for example in batch]) for key in ("clean", "z", "t"))
        signal, noise = signal_and_noise(t[:, None])
        x = signal * clean + noise * z
        adam.zero_grad()
        denoising_loss(network(x, t), x, z, t[:, None]).mean().backward()
        adam.step()
    for name, start in first.state_dict().items():
        agree(tensor(after[name]) - start, network.state_dict()[name] - start, SINGLE)


@pytest.mark.parametrize(("n", "memorises"), [(1024, False), (6, True)])
def test_training_learns_from_many_pairs_and_copies_a_few(show, n, memorises):
    ask = show(explorer("training").starting(n=n))
    result = ask("""{
        while (explorer.scene.advance(explorer.state));
        return explorer.scene.compute(explorer.state);
    }""")
    network, errors = Perceptron(result["run"]["network"]["weights"]), []
    for probe in result["run"]["probes"][0]:
        x, s, t = (tensor(probe[key]) for key in "xst")
        errors.append((score_from_v(network(x, t), x, t) - s).square().sum() / s.square().sum())
    _, exact, copying = result["run"]["history"][-1]
    agree(exact, torch.stack(errors).mean().item(), 1e-4)
    nearest = torch.cdist(tensor(result["samples"]), tensor(result["run"]["data"])).amin(dim=1)
    if memorises:
        assert exact > 1 and copying < 0.1 and nearest.median() < 0.2
    else:
        assert exact < 0.03 and exact < copying


def test_head(computed):
    data = explorer("head").data
    keys, values = tensor(data["keys"]), tensor(data["values"])
    for state, result in computed(explorer("head")):
        query = tensor([[[[state["q0"], state["q1"]]]]])
        weights = [
            attention_weights(query, keys),
            attention_weights(query, keys, sink=tensor([data["sink"]])),
            (query @ keys.T).relu() / (8 * 2**0.5),
        ][int(state["rule"])].flatten()
        agree(result["weights"], weights)
        agree(result["output"], weights @ values)
