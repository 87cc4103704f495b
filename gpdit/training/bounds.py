"""The edges that data never crosses, such as no rain, which a diffusion blurs (Chapter 13)."""

import math
from dataclasses import dataclass
from typing import Self

from torch import Tensor

from gpdit.inputs import warn

# A channel with this share of its values exactly on its least or its greatest stops there.
PILED, LEAST_PILE = 0.02, 10
# The share of negative samples, in a channel that had none, which is worth a warning.
STRAYED = 0.01


@dataclass(frozen=True)
class Bounds:
    """What `train` saw of each channel's range, in the user's units.

    Attributes:
        low: The value on which the channel piles up from above, as rain does on 0, or None.
        high: The same from below. Samples are clipped to both.
        never_negative: Whether it had no negative value. Samples that have are warned of.
    """

    low: list[float | None]
    high: list[float | None]
    never_negative: list[bool]

    @classmethod
    def of(cls, data: Tensor) -> Self:
        frames = data.flatten(0, 1)
        # Windows that overlap hold one reading up to N times.
        enough = max(LEAST_PILE, 3 * data.shape[1], PILED * len(frames))

        def piles(ends: Tensor) -> list[float | None]:
            piled = (frames == ends).sum(dim=0) >= enough
            return [end if pile else None for end, pile in zip(ends.tolist(), piled, strict=True)]

        least, most = frames.aminmax(dim=0)
        return cls(piles(least), piles(most), (least >= 0).tolist())

    def respected(self, drawn: Tensor) -> Tensor:
        """`drawn`, clipped to the edges. Its last axis is the channels."""
        low = drawn.new_tensor([-math.inf if end is None else end for end in self.low])
        high = drawn.new_tensor([math.inf if end is None else end for end in self.high])
        drawn = drawn.clamp(low, high)
        for k, share in enumerate((drawn < 0).flatten(0, -2).double().mean(dim=0).tolist()):
            if self.never_negative[k] and share > STRAYED:
                warn(
                    f"{share:.0%} of the samples of channel {k} are negative, and no training "
                    "value was. If none can be, clip them at 0, or train on a logarithm."
                )
        return drawn
