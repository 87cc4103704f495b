"""The settings of a training run, and how the defaults follow the size of the data (Chapter 6)."""

import math
from dataclasses import dataclass

from gpdit.inputs import count, positive

MOST_HELD_OUT = 1000
MOST_FRAMES_A_BATCH = 2**21


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How `gpdit.train` optimises.

    Args:
        learning_rate: The peak rate. It warms up briefly, then falls linearly to zero.
        batch_size: Distinct sequences a step; each is noised twice. None fills about 1,024
            frames, or 4,096 for an unrolled network. The limit is 2²¹ frames.
        held_out: The share of the sequences, up to 1,000 of them, that is kept from training.
        early_stopping: Return the latest weights whose held-out loss is within one standard
            error of the lowest, and stop once the later half of the run so far has had none.
            False runs every step and returns the last weights.
        checks: How often the held-out loss is measured in a run of up to the default length.
            A check costs about as much as ten steps.
        mixed_precision: Run the network in bfloat16 during steps, on the CPU or on a CUDA device
            that has it. Any other device stays in float32.
        compile: Pass the network through ``torch.compile``. Neither pays on a small CPU.
    """

    learning_rate: float = 1e-2
    batch_size: int | None = None
    held_out: float = 0.1
    early_stopping: bool = True
    checks: int = 16
    mixed_precision: bool = False
    compile: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "learning_rate", positive("learning_rate", self.learning_rate))
        object.__setattr__(self, "held_out", positive("held_out", self.held_out, below=1))
        object.__setattr__(self, "checks", count("checks", self.checks))
        for switch in ("early_stopping", "mixed_precision", "compile"):
            object.__setattr__(self, switch, bool(getattr(self, switch)))
        if self.batch_size is not None:
            object.__setattr__(self, "batch_size", count("batch_size", self.batch_size))

    def held_out_count(self, n: int) -> int:
        return min(math.ceil(self.held_out * n), MOST_HELD_OUT, n - 1)

    def check_batch(self, length: int) -> None:
        if self.batch_size is not None:
            count("batch_size", self.batch_size, most=max(4, MOST_FRAMES_A_BATCH // length))

    def rate(self, step: int, steps: int) -> float:
        """The learning rate of step 1, …, `steps`."""
        warm_up = min(30, math.ceil(steps / 10))
        return self.learning_rate * min(step / warm_up, (steps + 1 - step) / steps)

    def decay(self, steps: int) -> float:
        """The weight decay. Every run shrinks the hidden matrices by about the same total."""
        return 3 / (self.learning_rate * max(steps, 100))


def default_steps(frames: int) -> int:
    """Few frames get few steps, so that the rate has decayed before memorising sets in."""
    return max(round(5 * math.sqrt(frames)), 100)
