"""Blocks that turn each law's score into its posterior probability (Chapter 17).

Their numbers are the same in every token, so a head multiplies two of them by averaging.
"""

import torch
from torch import Tensor

from gpdit.construction.layers import Attention, FeedForward
from gpdit.construction.slots import Slots
from gpdit.construction.transformer import Block


def inner_product(slots: Slots, first: str, second: str, output: Tensor) -> Attention:
    """Heads that add ``output`` times Σ_j ⟨first_j, second_j⟩ to every token.

    A pair for each coordinate weighs token j by the positive and the negative part of `first`.
    """
    keys, values = (torch.cat([rows, -rows])[:, None] for rows in map(slots.read, (first, second)))
    query, outputs = (part.expand(len(keys), -1, -1) for part in (slots.read("one"), output))
    return Attention(query, keys, values, outputs)


def softmax_blocks(
    slots: Slots, logits: Tensor, tokens: int, squarings: int, divisions: int
) -> list[Block]:
    """Blocks that write the softmax of the K numbers that `logits` reads into the slot ``weights``.

    They use the empty slots ``lead``, of one number, and ``deficits``, of K. The weights are not
    negative and add up to at most 1, and `softmax_error` bounds the sum of their errors.
    """
    one, lead = slots.read("one"), slots.read("lead")
    deficits, weights, laws = slots.read("deficits"), slots.read("weights"), len(logits)
    # How far each logit is below the largest so far, which is `lead` above the first.
    gaps = logits[:1] + lead - logits
    largest = [Block(None, FeedForward(-gap[None], lead.T)) for gap in gaps[1:]]
    # The deficit 1 − p keeps its digits where p, which starts close to 1, would lose them.
    small = gaps / 2**squarings
    start = FeedForward(torch.cat([small, small - one]), torch.cat([deficits, -deficits]).T)
    square = Block(_scaling(one - deficits, one, deficits[:, None], tokens))
    shrink = FeedForward(one - deficits, weights.T / laws)
    divide = Block(_scaling(one - weights.sum(dim=0), one, weights[None], tokens))
    exponentials = [Block(None, start), *[square] * squarings, Block(None, shrink)]
    return [*largest, *exponentials, *[divide] * divisions]


def softmax_error(laws: int, squarings: int, divisions: int) -> float:
    """2K/2^`squarings` + (1 − 1/K)^(2^`divisions`)."""
    return 2 * laws / 2**squarings + (1 - 1 / laws) ** 2**divisions


def _scaling(factors: Tensor, one: Tensor, places: Tensor, tokens: int) -> Attention:
    """Each head adds its factor, which is not negative, times its own places to those places."""
    return Attention(factors[:, None] / tokens, one.expand(len(factors), -1, -1), places, places.mT)
