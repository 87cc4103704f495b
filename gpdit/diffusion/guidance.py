"""Classifier-free guidance (Ho and Salimans, 2022), as a score (Chapter 17)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from gpdit.diffusion.score import Score, evaluate, owner_of
from gpdit.inputs import as_tensor, real

# What samplers and metrics ask of a score. A model's `sample` would ignore the guidance.
INHERITED = ("normalisation", "shape", "frame", "extent", "sampler", "parameters", "buffers")


@dataclass(frozen=True)
class _Guided:
    conditional: Score
    unconditional: Score
    scale: float

    def __call__(self, x: Tensor, t: float | Tensor) -> Tensor:
        x = as_tensor("x", x)
        told, untold = (evaluate(score, x, t) for score in (self.conditional, self.unconditional))
        return torch.lerp(untold, told, self.scale)

    def __getattr__(self, name: str) -> Any:
        if name in INHERITED:
            for score in (self.unconditional, self.conditional):
                if hasattr(owner := owner_of(score), name):
                    return getattr(owner, name)
        raise AttributeError(f"A guided score has no {name!r}. Pass it to gpdit.sample.")


def guided(conditional: Score, unconditional: Score, scale: float) -> Score:
    """The score ``unconditional + scale * (conditional − unconditional)``.

    Above a scale of 1 it is in general the score of no noised law, and its samples exaggerate
    what sets the class apart. As for any score of a model, `gpdit.sample` gives them in
    standardised units, which ``model.normalisation.restore`` undoes.

    Args:
        conditional: The score of one class, such as ``model.given(label)`` or a law's ``score``.
        unconditional: That of all classes together, in the same units. For a model that was
            trained with ``Recipe(context_dropout=0.2)``, it is ``model.given(0 * label)``.
        scale: The guidance scale. 0 gives `unconditional`, and 1 gives `conditional`.
    """
    for name, score in (("conditional", conditional), ("unconditional", unconditional)):
        if not callable(score):
            raise TypeError(
                f"{name} is a {type(score).__name__}, which cannot be called. Pass a function of "
                "(x, t), such as law.score or model.given(label)."
            )
    first, second = (getattr(s, "normalisation", None) for s in (conditional, unconditional))
    if _units(first) != _units(second):
        raise ValueError(
            "conditional and unconditional work in different units, so their difference means "
            "nothing. Take both from one model, or mark a wrapper with gpdit.with_units."
        )
    return _Guided(conditional, unconditional, real("scale", scale))


def _units(normalisation: Any) -> list[list[float]] | None:
    """None stands for the user's own."""
    if normalisation is None or not (normalisation.shift.any() or (normalisation.scale != 1).any()):
        return None
    return [normalisation.shift.tolist(), normalisation.scale.tolist()]
