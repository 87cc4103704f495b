"""Windowed attention is masked full attention, at a cost that is linear in the length."""

import numpy as np
import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode

from gpdit.models.attention import attend, attention_weights


def inputs(length, key_size=4, value_size=3):
    generator = torch.Generator().manual_seed(length)
    return [
        torch.randn(2, 3, length, size, generator=generator, dtype=torch.float64)
        for size in (key_size, key_size, value_size)
    ]


def masked_weights(query, key, window):
    frames = np.arange(query.shape[2])
    near = torch.from_numpy(abs(frames[:, None] - frames) < window)
    weights = (query @ key.mT / query.shape[-1] ** 0.5).exp() * near
    return weights / weights.sum(dim=-1, keepdim=True)


@pytest.mark.parametrize("value_size", [3, 4])
@pytest.mark.parametrize(
    ("length", "window"),
    [(1, 1), (9, 3), (9, 9), (9, 50), (65, 1), (96, 2), (97, 8), (191, 32), (301, 40)],
)
def test_outputs_and_gradients_equal_masked_full_attention(length, window, value_size):
    query, key, value = (z.requires_grad_() for z in inputs(length, value_size=value_size))
    weights = masked_weights(query, key, window)
    ours, expected = attend(query, key, value, window), weights @ value
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(attention_weights(query, key, window), weights)
    torch.testing.assert_close(
        *(torch.autograd.grad(y.square().sum(), (query, key, value)) for y in (ours, expected))
    )


@pytest.mark.parametrize("value_size", [3, 4])
@pytest.mark.parametrize(("length", "window"), [(1, None), (9, None), (9, 3), (97, 8), (301, 40)])
def test_a_sink_adds_to_the_denominator_alone(length, window, value_size):
    query, key, value = (z.requires_grad_() for z in inputs(length, value_size=value_size))
    sink = torch.tensor([-1.0, 2.0, 6.0], dtype=torch.float64, requires_grad=True)
    frames = torch.arange(length)
    weights = (query @ key.mT / 2).exp() * ((frames[:, None] - frames).abs() < (window or length))
    weights = weights / (weights.sum(dim=-1, keepdim=True) + sink.exp()[:, None, None])
    ours, expected = attend(query, key, value, window, sink), weights @ value
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(attention_weights(query, key, window, sink), weights)
    given = (query, key, value, sink)
    torch.testing.assert_close(
        *(torch.autograd.grad(y.square().sum(), given) for y in (ours, expected))
    )


class Entries(TorchDispatchMode):
    """Counts the entries of every tensor that an operation returns."""

    total = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        self.total += result.numel() if isinstance(result, torch.Tensor) else 0
        return result


@pytest.mark.parametrize(("window", "growth"), [(8, 4), (None, 16)])
def test_memory_is_linear_with_a_window_and_quadratic_without(window, growth):
    totals = []
    for length in (256, 1024):
        arguments = inputs(length)
        # The plain kernel stores the weights, so they can be counted.
        with sdpa_kernel(SDPBackend.MATH), Entries() as entries:
            attend(*arguments, window)
        totals.append(entries.total)
    assert totals[1] / totals[0] == pytest.approx(growth, rel=0.1)


@pytest.mark.gpu
def test_cuda_agrees_with_the_cpu():
    arguments = [z.float() for z in inputs(301, 8, 8)]
    on_cuda = attend(*(z.cuda() for z in arguments), 16)
    torch.testing.assert_close(on_cuda.cpu(), attend(*arguments, 16), rtol=1e-3, atol=1e-3)


@pytest.mark.gpu
@pytest.mark.parametrize("window", [None, 16])
def test_a_sink_on_cuda_agrees_with_the_cpu(window):
    arguments, sink = [z.float() for z in inputs(301, 8, 8)], torch.tensor([-1.0, 2.0, 6.0])
    on_cuda = attend(*(z.cuda() for z in arguments), window, sink.cuda())
    torch.testing.assert_close(
        on_cuda.cpu(), attend(*arguments, window, sink), rtol=1e-3, atol=1e-3
    )
