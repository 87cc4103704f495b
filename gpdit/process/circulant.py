"""Γ as the corner of a circulant matrix, so that long sequences need only FFTs."""

from collections.abc import Callable
from typing import Any

import torch
from scipy.fft import next_fast_len
from torch import Tensor

from gpdit.devices import Constant
from gpdit.process.kernels import LagFunction, as_kernel, correlations

# The most by which dropping the negative part of the spectrum may change a correlation.
ROUNDING = 1e-10
PADDINGS = (1, 2, 4, 8)
TOLERANCE, MOST_ITERATIONS = 1e-8, 500


class NoEmbedding(ValueError):
    """The kernel is not the corner of any circulant covariance that was tried."""


class Circulant:
    """A periodic process on `size` frames, whose first N have the covariance Γ.

    Its modes are the Fourier waves, which have the `variances`. Methods take tensors
    whose *last* axis is the frames.
    """

    def __init__(self, kernel: LagFunction, known: Tensor) -> None:
        self.length = len(known)
        fast = next_fast_len(self.length, real=True)
        halves = (correlations(kernel, k * fast + 1) for k in PADDINGS)
        for half in halves if as_kernel(kernel).has_every_lag else [known]:
            row = torch.cat([half, half[1:-1].flip(0)])
            values = torch.fft.rfft(row).real
            if 2 * values.clamp(max=0).sum() / len(row) >= -ROUNDING:
                self.size, self.variances = len(row), Constant(values.clamp(min=0))
                self.singular = bool(values.min() <= 1e-13 * values.max())
                return
        raise NoEmbedding(
            f"kernel has no positive circulant embedding at length={self.length:,}: one wave has "
            f"the variance {values.min():.3g}. Use a kernel that is a covariance and dies out "
            "within the sequence, or solver='dense' for up to 8,192 frames."
        )

    def filter(self, x: Tensor, gains: Tensor) -> Tensor:
        """Pad `x` with zeros, scale each wave by its gain, and keep the first N frames."""
        return torch.fft.irfft(torch.fft.rfft(x, self.size) * gains, self.size)[..., : self.length]

    def solve(self, right: Tensor, variances: Tensor) -> Tensor:
        """A⁻¹ `right`, where A is the corner of the circulant with these `variances`."""
        fixed = variances.detach()

        def inverse(b: Tensor) -> Tensor:
            return self._conjugate_gradients(b, fixed)

        solution = inverse(right.detach())
        if torch.is_grad_enabled() and (right.requires_grad or variances.requires_grad):
            # The residual is nearly zero, but its derivatives are the ones that a solve passes on.
            residual = right - self.filter(solution, variances)
            return solution + _SymmetricMap.apply(residual, inverse)
        return solution

    def _conjugate_gradients(self, right: Tensor, variances: Tensor) -> Tensor:
        """The corner of the circulant's inverse is the preconditioner. It errs only at the ends."""

        def dot(u: Tensor, v: Tensor) -> Tensor:
            return (u * v).sum(dim=-1, keepdim=True)

        def ratio(top: Tensor, bottom: Tensor) -> Tensor:
            return torch.where(bottom > 0, top / bottom, 0.0)

        # No eigenvalue of A is below the circulant's least, so a residual bounds the error.
        allowed = (TOLERANCE * variances.amin(dim=-1, keepdim=True)) ** 2
        solution, residual = torch.zeros_like(right), right
        direction, previous = solution, dot(solution, solution)
        for _ in range(MOST_ITERATIONS):
            guess = self.filter(residual, 1 / variances)
            size = dot(residual, guess)
            direction, previous = guess + ratio(size, previous) * direction, size
            image = self.filter(direction, variances)
            step = ratio(size, dot(direction, image))
            solution, residual = solution + step * direction, residual - step * image
            if (dot(residual, residual) <= allowed * dot(solution, solution) / 4).all():
                break
        # Rounding lets the running residual drift from the true one.
        residual = right - self.filter(solution, variances)
        if not (dot(residual, residual) <= allowed * dot(solution, solution)).all():
            raise ValueError(
                f"The score did not converge to a relative {TOLERANCE:g}, at a condition number of "
                f"about {(variances.amax(-1) / variances.amin(-1)).max():.2g}. Pass a larger t, "
                "or use solver='dense' for up to 8,192 frames."
            )
        return solution


class _SymmetricMap(torch.autograd.Function):
    """A symmetric linear map is its own adjoint, so autograd need not look inside it."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, linear: Callable[[Tensor], Tensor]) -> Tensor:
        ctx.linear = linear
        return linear(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _SymmetricMap.apply(gradient, ctx.linear), None
