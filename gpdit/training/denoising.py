"""The steps of `gpdit.train`: a batch, its noise and its loss, on one process or several."""

import copy
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext

import torch
from torch import Tensor

from gpdit.devices import has_bfloat16
from gpdit.models import Network
from gpdit.randomness import borrowed_global_state
from gpdit.ranks import Ranks
from gpdit.training.capture import CapturedPasses
from gpdit.training.examples import Examples
from gpdit.training.objective import Batch, denoising_losses, draw_batch, late_weights
from gpdit.training.optimiser import Optimiser
from gpdit.training.recipe import SHORT_RUN_STEPS, Recipe
from gpdit.training.stable_targets import References

LEAST_REFERENCES, REGIME_DROPOUT = 1024, 0.7


class DenoisingSteps:
    """Trains a copy of `average`, which follows it as a running mean. No step reads a value back.

    Every rank draws the same whole batch, which is cheap, and takes its own share of it. So the
    gradient does not depend on the number of ranks, and one random state serves them all.
    """

    def __init__(
        self,
        average: Network,
        examples: Examples,
        *,
        steps: int,
        recipe: Recipe,
        generator: torch.Generator,
        ranks: Ranks,
        frozen: Collection[str] = (),
        decay: bool = True,
    ) -> None:
        self.average, self.examples, self.recipe = average, examples, recipe
        self.generator, self.ranks, self.device = generator, ranks, examples.clean.device
        if recipe.context_dropout and not examples.context.shape[2]:
            raise ValueError("context_dropout has no context to drop. Pass one, such as labels.")
        length = examples.clean.shape[1]
        self.batch_size = recipe.batch(length, average.frames_a_batch, average.tokens_a_frame)
        if self.batch_size < ranks.count:
            raise ValueError(
                f"A batch of {self.batch_size} sequences cannot be shared among {ranks.count} "
                "ranks. Pass a larger batch_size (--batch-size)."
            )
        # Leaning costs accuracy with a context, which leaves little to average, and in a short
        # run, whose errors are larger than its noise.
        unsuited = examples.context.shape[2] or steps < SHORT_RUN_STEPS
        self.lateness, self.dropout = 0.0 if unsuited else recipe.lateness, recipe.context_dropout
        if gate := average.regime_gate():
            self.examples = examples = examples._replace(context=gate.label(examples.clean))
            self.dropout = REGIME_DROPOUT
        references = min(recipe.references or 0, max(LEAST_REFERENCES, steps * self.batch_size))
        self.blocks = References.blocks(examples, references) if references else []
        self.network = copy.deepcopy(average).train()
        self.optimiser = Optimiser(
            self.network,
            steps,
            recipe,
            average=average,
            matrices=self.network.hidden_matrices(),
            frozen=frozen,
            boost=recipe.hurry(steps, average.most_hurry),
            decay=decay,
            ranks=ranks,
        )
        self.mixed = recipe.mixed_precision and has_bfloat16(self.device)
        if recipe.compile:
            self.network.compile()
        captured = recipe.capture and self.device.type == "cuda"
        self.passes = CapturedPasses(self.network) if captured else self.network

    def draw(self, step: int = 0) -> Batch:
        """This rank's share of the batch of `step`, in which z and −z stay together."""
        block = self.blocks[step % len(self.blocks)] if self.blocks else None
        examples, size = block.examples if block else self.examples, (self.batch_size,)
        chosen = torch.randint(
            len(examples.clean), size, generator=self.generator, device=self.device
        )
        clean, context, known = examples.rows(chosen)
        told = torch.ones(size, dtype=torch.bool, device=self.device)
        if self.dropout:
            chances = clean.new_empty(size).uniform_(generator=self.generator)
            told = chances >= self.dropout
            context = context * told[:, None, None]
        whole = draw_batch(clean, self.generator, context, known, self.lateness)
        pairs = [part.unflatten(0, (2, -1)) for part in whole]
        if block:
            # At the earlier times, x gives its own clean sequence away.
            late = slice(self.batch_size // 2, None)
            batch = Batch(*(part[:, late].flatten(0, 1) for part in pairs))
            stable = block.stabilised(batch, chosen[late].repeat(2), told[late].repeat(2))
            for part, new in zip(pairs, stable, strict=True):
                part[:, late] = new.unflatten(0, (2, -1))
        share = slice(self.ranks.index, None, self.ranks.count)
        return Batch(*(part[:, share].flatten(0, 1) for part in pairs))

    def step(self, step: int) -> None:
        """Take step 1, …, `steps`."""
        batch = self.draw(step)
        # The ranks' gradients are averaged, and their shares may differ by a sequence.
        weight = len(batch.t) * self.ranks.count / (2 * self.batch_size)
        seed, purpose = self.generator.initial_seed(), f"step {step} of rank {self.ranks.index}"
        with (
            torch.enable_grad(),
            borrowed_global_state(seed, purpose, self.device),
            _never_called(self.average) if step == 1 else nullcontext(),
        ):
            losses = denoising_losses(self._predict, batch, self.recipe.weighting)
            if self.lateness:
                losses = losses * late_weights(batch.t, self.lateness)
            self.optimiser.step(step, weight * losses.mean())

    def _predict(self, x: Tensor, t: Tensor, **context: Tensor) -> Tensor:
        if not self.mixed:
            return self.passes(x, t, **context)
        # A graph would replay the cached copies of the first step's weights.
        with torch.autocast(x.device.type, torch.bfloat16, cache_enabled=not self.recipe.capture):
            return self.passes(x, t, **context).to(x.dtype)

    def state(self) -> dict[str, Tensor]:
        """All that later steps depend on, but for the running mean."""
        return {"random": self.generator.get_state()} | self.optimiser.state()

    def load_state(self, tensors: dict[str, Tensor]) -> None:
        self.generator.set_state(tensors["random"])
        self.optimiser.load_state(tensors)


@contextmanager
def _never_called(average: Network) -> Iterator[None]:
    """A copied lambda still calls the layers of the original, which would never be trained."""

    def refuse(*_: object) -> None:
        raise ValueError(
            "The network reaches a layer through a lambda or a closure that was made in __init__, "
            "which a copy of it cannot follow. Use a method instead."
        )

    with ExitStack() as hooks:
        for module in average.modules():
            hooks.enter_context(module.register_forward_pre_hook(refuse))
        yield
