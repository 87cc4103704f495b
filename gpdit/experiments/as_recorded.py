"""The settings of `gpdit.train` under which the recorded studies differ from its defaults."""

from typing import Any

from gpdit.training import Recipe
from gpdit.training.recipe import FIRST_RECIPE


def recorded_recipe(**changes: Any) -> Recipe:
    """A recipe with the plain denoising target, at log-uniform times."""
    first = {key: FIRST_RECIPE[key] for key in ("references", "lateness", "least_batch")}
    first["frames_a_step"] = 50
    return Recipe(**first | changes)


def recorded_steps(architecture: str, n: int, length: int) -> int | None:
    """The steps of a DiT on n sequences, where a study sets none."""
    recipe = recorded_recipe()
    usual = recipe.usual_steps((n - recipe.held_out_count(n, length)) * length)
    return min(usual, max(3000, 5500 - 16 * length)) if architecture == "dit" else None


def recorded_options(architecture: str, options: dict[str, Any] | None = None) -> dict[str, Any]:
    """`options`, with fixed rotary frequencies and no gate for a DiT."""
    first = {"learned_rotation": False, "gate": False} if architecture == "dit" else {}
    return first | (options or {})
