"""Choose a window, a depth and a precision that keep a tolerance, and build (Chapter 5)."""

import math
from dataclasses import replace
from typing import Any, overload

from gpdit.construction.approximate import Softmax, Trapezoid
from gpdit.construction.constructed_score import ConstructedScore
from gpdit.construction.exact import Exact
from gpdit.construction.mixture import ConstructedMixtureScore, construct_for_mixture
from gpdit.construction.patches import ConstructedFieldScore, construct_for_field
from gpdit.construction.plan import Plan, default_radius
from gpdit.diffusion.schedule import T0
from gpdit.inputs import count, one_of, positive
from gpdit.process import FieldProcess, GaussianProcess, Mixture
from gpdit.unrolling import Truncation, steps_needed
from gpdit.unrolling.descent import METHODS
from gpdit.unrolling.truncation import Window, choose_truncation
from gpdit.unrolling.unrolled_score import one_size

STYLES: dict[str, type[Plan]] = {"exact": Exact, "trapezoid": Trapezoid, "softmax": Softmax}


@overload
def construct_transformer(gp: GaussianProcess, *args: Any, **keywords: Any) -> ConstructedScore: ...
@overload
def construct_transformer(
    gp: FieldProcess, *args: Any, **keywords: Any
) -> ConstructedFieldScore: ...
@overload
def construct_transformer(gp: Mixture, *args: Any, **keywords: Any) -> ConstructedMixtureScore: ...
def construct_transformer(
    gp: GaussianProcess | FieldProcess | Mixture,
    steps: int | None = None,
    tol: float | None = None,
    window: Window = "auto",
    method: str | None = None,
    t0: float = T0,
    style: str = "exact",
    radius: float | None = None,
) -> ConstructedScore | ConstructedFieldScore | ConstructedMixtureScore:
    """Write down the weights of a transformer that computes the score of `gp` (Chapter 5).

    The result is an ``nn.Module`` and a score. Networks of more than a million blocks or fifty
    million parameters are refused, and so is a `tol` that rounding in float64 could spoil.

    Args:
        gp: The process whose score is wanted. A field goes on to `construct_for_field`. A
            `Mixture` of processes or of fields takes no `window` or `style` (Chapter 17).
        steps: K, the number of descent steps. Give this or `tol`. The styles other than
            ``"exact"`` then multiply to full precision, in 26 blocks a step.
        tol: For every t ≥ `t0`, the error is at most tol·‖s‖ for ``"exact"``, and at most
            tol·max(‖s‖, 1) for the other styles and for a mixture, where s is the exact score.
        window: J, as for `UnrolledScore`. ``"softmax"`` keeps every lag and takes no integer.
        method: ``"gd"``, or for ``"exact"`` also ``"momentum"``. None takes the first, and
            for a mixture the second.
        t0: The smallest diffusion time that the network is sized for.
        style: ``"exact"`` takes one block a step. ``"trapezoid"`` is the book's version of
            Theorem 1 of Fu et al. ``"softmax"`` takes one head, and needs the kernel exp(−m²/ℓ).
        radius: The largest ‖x − αμ‖ that the network takes. None means no limit for ``"exact"``,
            and for the other styles or a mixture one that noisy data all but never reaches.
    """
    if isinstance(gp, Mixture):
        if (style, window) != ("exact", "auto"):
            raise ValueError("A mixture chooses its own style and windows. Leave both out.")
        method = one_of("method", "momentum" if method is None else method, METHODS)
        tol, t0 = one_size(steps, tol), positive("t0", t0)
        return construct_for_mixture(gp, steps, tol, method, t0, radius)
    method = "gd" if method is None else method
    if isinstance(gp, FieldProcess):
        if style != "exact" or radius is not None:
            raise ValueError("A field has only the exact construction. Leave out style and radius.")
        lags = None if window == "auto" else (window, None)
        return construct_for_field(gp, steps, tol, lags, method, t0)
    kind = STYLES[one_of("style", style, STYLES)]
    if one_of("method", method, METHODS) not in kind.methods:
        raise ValueError(
            f"style={style!r} has no certified error with method={method!r}. "
            "Use method='gd', or style='exact'."
        )
    if kind is Softmax:
        if window not in ("auto", None):
            raise ValueError(
                f"style='softmax' attends to every lag, so it cannot take window={window!r}. "
                "Leave window out, or use another style."
            )
        window = None
    tol, t0 = one_size(steps, tol), positive("t0", t0)
    truncation = choose_truncation(gp, window, tol, t0)
    if radius is not None:
        radius = positive("radius", radius)
    elif kind.approximate:
        radius = default_radius(gp)
    plan = kind(truncation, method, t0, radius or math.inf)
    _require_precision(plan, tol)
    if steps is not None:
        return ConstructedScore(style, plan, count("steps", steps, least=0), 0.0, None)
    assert tol is not None
    while window == "auto" and _slack(plan, tol) < 4 * _rounding(plan):
        plan = replace(plan, truncation=Truncation(gp, plan.truncation.window + 1))
        _require_precision(plan, tol)
    return _within(style, plan, tol)


def _rounding(plan: Plan) -> float:
    return plan.gain * plan.step_rounding()


def _slack(plan: Plan, tol: float) -> float:
    """The part of `tol` that truncation leaves."""
    return tol - plan.truncation.error_bound(plan.t0)


def _require_precision(plan: Plan, tol: float | None) -> None:
    finest = 4 * _rounding(plan)
    if finest > (tol or 1):
        wanted = "Even one digit" if tol is None else f"tol={tol:g}"
        remedy = f"a tol above {1.1 * finest:.1e}, " if finest < 0.5 else ""
        raise ValueError(
            f"{wanted} is more than float64 can promise for this network at length "
            f"{plan.truncation.gp.length}. Pass {remedy}a larger t0, "
            f"{'a smaller radius, ' * plan.approximate}or shorter or standardised sequences."
        )


def _within(style: str, plan: Plan, tol: float) -> ConstructedScore:
    """Share out what truncation leaves of `tol` among rounding, the multiplier and descent."""
    slack, rounding = _slack(plan, tol), _rounding(plan)
    if slack < 4 * rounding:
        raise ValueError(
            f"window={plan.truncation.window} leaves no room for rounding within tol={tol:g}. "
            "Widen it, or pass window='auto'."
        )
    allowance = slack / 4 if plan.approximate else 0.0
    descent = slack / 2 if plan.approximate else slack - rounding
    kappa = plan.truncation.condition_number(plan.t0)
    steps = steps_needed(kappa, descent / (1 + tol - slack), plan.method)
    return ConstructedScore(style, plan, steps, allowance, tol)
