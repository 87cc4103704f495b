import pytest
import torch

from gpdit.models import DiT
from gpdit.models.attention import rotate
from gpdit.models.layers import waves


def normal(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def test_a_new_network_is_identity_blocks_and_a_zero_read_out():
    network, y = DiT(5, 3, seed=0), normal(2, 5, 32)
    assert torch.equal(network.blocks[0](y, normal(2, 1, 32), network.rotation), y)
    assert not network(normal(2, 5, 3), torch.ones(2)).any()


def test_rotary_products_depend_on_the_offset_alone():
    rotation = waves(torch.arange(9.0), 8, 1.5, 0.1)
    query, key = (rotate(v.repeat(9, 1), rotation) for v in normal(2, 8))
    products = query @ key.T
    torch.testing.assert_close(products[1:, 1:], products[:-1, :-1])
    assert products[0].std() > 0.1


@pytest.mark.parametrize("sink", [False, True])
def test_attention_equals_a_loop_over_heads(sink):
    network, y = DiT(5, 3, width=8, heads=2, seed=0, sink=sink), normal(1, 5, 8)
    block, heads = network.blocks[0], []
    queries, keys = block.query_key(y[0]).chunk(2, dim=1)
    for head, part in enumerate((slice(0, 4), slice(4, 8))):
        q, k = (rotate(v[:, part], network.rotation) for v in (queries, keys))
        powers = (q @ k.T / 2).exp()
        total = powers.sum(dim=1, keepdim=True) + (block.sink[head].exp() if sink else 0)
        heads.append(powers / total @ block.value(y[0])[:, part])
    expected = block.output(torch.cat(heads, dim=1))
    torch.testing.assert_close(block.attend(y, network.rotation)[0], expected)


def test_no_tensor_is_left_behind_on_another_device():
    network = DiT(5, 3, layer_norm=True).to("meta")
    result = network(torch.empty(2, 5, 3, device="meta"), torch.empty(2, device="meta"))
    assert (result.device.type, result.shape) == ("meta", (2, 5, 3))


def test_width_grows_with_the_channels_and_must_fit_the_heads():
    assert DiT(4, 25).options["width"] == 104
    with pytest.raises(ValueError, match="multiple of 8"):
        DiT(4, 2, width=20)


def test_each_width_sizes_its_own_layers():
    network = DiT(5, 3, width=12, depth=3, key_width=8, value_width=20, feed_forward_width=7)
    block = network.blocks[2]
    layers = (block.query_key, block.value, block.output, block.expand, block.contract)
    assert [layer.weight.shape for layer in layers] == [
        (16, 12),
        (20, 12),
        (12, 20),
        (7, 12),
        (12, 7),
    ]
    assert network(normal(2, 5, 3), torch.ones(2)).shape == (2, 5, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key_width": 12}, "key_width=12.*multiple of 8"),
        ({"value_width": 6}, "value_width=6.*multiple of 4"),
        ({"feed_forward_width": 0}, "feed_forward_width=0"),
        ({"window": 0}, "window=0"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        DiT(4, 2, **options)


def test_ends_change_only_the_frames_at_the_ends():
    network, x, t = DiT(7, 3, ends=2, seed=0), normal(2, 7, 3), torch.ones(2)
    with torch.no_grad():
        network.read_out.weight.fill_(1)
        before = network(x, t)
        network.end_modulation.bias.fill_(1)
        changed = (network(x, t) != before).any(dim=2).all(dim=0)
    assert changed.tolist() == [True, True, False, False, False, True, True]
    assert DiT(4, 3, ends=2)(x[:, :4], t).shape == (2, 4, 3)
    with pytest.raises(ValueError, match=r"ends=4.*Pass 3 or fewer"):
        DiT(7, 3, ends=4)
