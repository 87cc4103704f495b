"""The settings of `gpdit.train` under which the recorded studies differ from its defaults."""

from typing import Any

from gpdit.training import Recipe
from gpdit.training.recipe import FIRST_RECIPE


def recorded_recipe(**changes: Any) -> Recipe:
    """A recipe with the plain denoising target, at log-uniform times."""
    return Recipe(**{key: FIRST_RECIPE[key] for key in ("references", "lateness")} | changes)


def recorded_options(architecture: str, options: dict[str, Any] | None = None) -> dict[str, Any]:
    """`options`, with fixed rotary frequencies for a DiT."""
    return ({"learned_rotation": False} if architecture == "dit" else {}) | (options or {})
