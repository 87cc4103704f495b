"""Muon (Jordan et al., 2024): momentum whose updates are made nearly orthogonal."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push the singular values of a stack of wide matrices towards 1, by Newton–Schulz."""
    x = matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp(min=1e-20)
    for _ in range(5):
        # Jordan et al.'s quintic, x ← (3.4445 − 4.775 G + 2.0315 G²) x with G = xxᵀ.
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x


def _wide(matrix: Tensor) -> Tensor:
    return matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T


class Muon:
    """Updates matrices of one shape together in float32, which suits small networks on a CPU."""

    def __init__(self, weights: Iterable[Tensor], momentum: float = 0.95) -> None:
        groups: defaultdict[torch.Size, list[Tensor]] = defaultdict(list)
        for weight in weights:
            if weight.ndim != 2:
                raise ValueError(
                    f"hidden_matrices holds a weight of shape {tuple(weight.shape)}. Leave out "
                    "all but matrices."
                )
            groups[_wide(weight).shape].append(weight)
        self.groups = list(groups.values())
        self.averages = [group[0].new_zeros(len(group), *shape) for shape, group in groups.items()]
        self.momentum = momentum

    @torch.no_grad()
    def step(self, rate: float, decay: float) -> None:
        """Shrink each weight with a gradient, and move it against its orthogonalised momentum."""
        for group, average in zip(self.groups, self.averages, strict=True):
            gradients = torch.stack(
                [_wide(torch.zeros_like(w) if w.grad is None else w.grad) for w in group]
            )
            average.lerp_(gradients, 1 - self.momentum)
            updates = orthogonalise(gradients.lerp(average, self.momentum))
            for weight, update in zip(group, updates, strict=True):
                if weight.grad is not None:
                    _wide(weight).mul_(1 - rate * decay).sub_(update, alpha=rate)
