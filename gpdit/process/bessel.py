"""The Matérn curve, with the derivatives that SciPy's Bessel function does not give autograd."""

import math
from typing import Any

import torch
from scipy import special
from torch import Tensor


def matern_curve(z: Tensor, nu: float) -> Tensor:
    """2 (z/2)**ν K_ν(z) / Gamma(ν), which is 1 at z = 0."""
    return _PowerTimesBessel.apply(z, nu, (1 - nu) * math.log(2) - math.lgamma(nu), 1.0)


class _PowerTimesBessel(torch.autograd.Function):
    """exp(c) z**ν K_ν(z). Its derivative is −z times the same function of order ν − 1."""

    @staticmethod
    def forward(ctx: Any, z: Tensor, nu: float, log_constant: float, at_zero: float) -> Tensor:
        ctx.save_for_backward(z)
        ctx.nu, ctx.log_constant = nu, log_constant
        bessel = torch.as_tensor(special.kv(nu, z.detach().cpu().numpy())).to(z)
        value = torch.exp(log_constant + nu * z.log() + bessel.log())
        # The Bessel function is infinite only at and next to z = 0.
        return torch.where(bessel.isinf(), at_zero, value)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        (z,) = ctx.saved_tensors
        lower = _PowerTimesBessel.apply(z, ctx.nu - 1, ctx.log_constant, 0.0)
        return -gradient * z * lower, None, None, None
