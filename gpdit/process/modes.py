"""The modes of Γ, for sequences short enough to diagonalise it (Chapter 1)."""

import torch
from torch import Tensor

from gpdit.devices import Constant
from gpdit.process.covariance import is_singular


class Modes:
    """Γ reads the same backwards, so each of its modes is even or odd about the middle frame.

    Finding the two kinds apart takes a quarter of the work, and applying them takes half.
    `variances` lists the even modes first. Methods take tensors whose *last* axis
    is the frames or the modes.
    """

    def __init__(self, matrix: Tensor) -> None:
        self.odd = len(matrix) // 2
        self.even = len(matrix) - self.odd
        # Folding counts a middle frame twice, so it gets a smaller weight.
        weights = torch.full((self.even, 1), 0.5**0.5, dtype=torch.float64)
        weights[self.odd :] = 0.5
        sums, differences = self._fold(matrix)
        even_values, even = torch.linalg.eigh(2 * weights * sums[: self.even] * weights.T)
        odd_values, odd = torch.linalg.eigh(differences[: self.odd])
        values = torch.cat([even_values, odd_values])
        if values.min() < -1e-11 * values.max():
            raise ValueError(
                f"kernel is not positive semidefinite at length={len(matrix)}: its matrix has the "
                f"eigenvalue {values.min():.3g}, a negative variance. Use a built-in kernel, or a "
                "sum or product of them, computed in float64."
            )
        self.variances = Constant(values.clamp(min=0))
        self.singular = is_singular(self.variances.value)
        self._even, self._odd = Constant(weights * even), Constant(0.5**0.5 * odd)

    def analyse(self, x: Tensor) -> Tensor:
        """How much of each mode there is in `x`."""
        sums, differences = self._fold(x)
        return torch.cat([sums @ self._even.beside(x), differences @ self._odd.beside(x)], dim=-1)

    def synthesise(self, amounts: Tensor) -> Tensor:
        """The inverse of `analyse`."""
        even = amounts[..., : self.even] @ self._even.beside(amounts).T
        odd = amounts[..., self.even :] @ self._odd.beside(amounts).T
        outer, middle = even[..., : self.odd], even[..., self.odd :]
        return torch.cat([outer + odd, 2 * middle, (outer - odd).flip(-1)], dim=-1)

    def _fold(self, x: Tensor) -> tuple[Tensor, Tensor]:
        front, back = x[..., : self.even], x[..., self.odd :].flip(-1)
        return front + back, front[..., : self.odd] - back[..., : self.odd]
