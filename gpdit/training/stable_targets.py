"""A denoising target with less noise: its mean over many training sequences (Chapter 10).

This is the stable target field of Xu, Tong and Jaakkola (ICLR 2023), a Rao–Blackwellisation.
"""

import math

from torch import Tensor

from gpdit.diffusion.schedule import signal_and_noise
from gpdit.training.examples import Examples
from gpdit.training.objective import Batch

MOST_VALUES = 2**22
# Smaller weights change nothing, and as subnormal numbers they make a CPU's products slow.
LEAST_LOGIT = -30.0


class References:
    """Sequences, any of which may be the one that a noisy sequence was made from."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        clean, context, known = (part.flatten(1) for part in examples)
        self.rows, self.half_energies = clean, clean.square().sum(dim=1) / 2
        self.known = known if known.shape[1] > 1 else None
        # The network is told the context, so only a sequence with the same one is a candidate.
        self.groups = None
        if context.shape[1]:
            self.groups = context.cpu().unique(dim=0, return_inverse=True)[1].to(clean.device)

    @classmethod
    def blocks(cls, examples: Examples, most: int) -> list["References"]:
        """`examples`, in equal blocks of up to `most` sequences, which steps take in turn."""
        size = min(most, max(1, MOST_VALUES // examples.clean[0].numel()))
        parts = (part.tensor_split(math.ceil(len(part) / size)) for part in examples)
        return [cls(Examples(*block)) for block in zip(*parts, strict=True)]

    def stabilised(self, batch: Batch, chosen: Tensor, told: Tensor | None = None) -> Batch:
        """`batch`, made from the `chosen` rows, with each clean sequence replaced by E[x₀ | x].

        The noise changes to match, so the network sees the same x. The gradient is linear in the
        target, so its mean stays as it is and its variance falls. `told` is False where the
        context was dropped.
        """
        signal, noise = signal_and_noise(batch.t[:, None])
        clean, z, known = batch.clean.flatten(1), batch.z.flatten(1), batch.known
        x = signal * clean + noise * z
        logits = signal / noise**2 * (x @ self.rows.T - signal * self.half_energies)
        if self.groups is not None:
            alike = self.groups[chosen, None] == self.groups
            logits = logits.where(alike if told is None else alike | ~told[:, None], -math.inf)
        weights = (logits - logits.amax(dim=1, keepdim=True)).clamp(min=LEAST_LOGIT).softmax(dim=1)
        if self.known is None:
            mean = weights @ self.rows
        else:
            # An entry counts as far as the candidates know it, and only those give its target.
            share = weights @ self.known
            mean = (weights @ (self.known * self.rows) / share).where(share > 0, clean)
            known = share.view_as(known)
        z = z + signal / noise * (clean - mean)
        return batch._replace(clean=mean.view_as(batch.z), z=z.view_as(batch.z), known=known)
