"""The settings of a training run, and how the defaults follow the size of the data (Chapter 6)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from gpdit.diffusion.schedule import WEIGHTINGS
from gpdit.inputs import count, one_of, positive

USUAL_RATE = 1e-2
LEAST_HELD_OUT, MOST_HELD_OUT = 64, 1000
MOST_FRAMES_A_BATCH = 2**21
SHORT_RUN_STEPS = 800
# A stored run that lacks one of these settings was made with this value.
FIRST_RECIPE: Mapping[str, Any] = MappingProxyType(
    {
        "weighting": "sigma",
        "haste": False,
        "haste_at_any_rate": False,
        "held_out_frames": None,
        "frames_a_step": None,
        "references": None,
        "lateness": 0.0,
        "least_batch": 4,
    }
)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How `gpdit.train` optimises.

    Args:
        learning_rate: The peak rate. It warms up briefly, then falls linearly to zero.
        batch_size: Distinct sequences a step; each is noised twice. None takes as many as
            have 512 frames together, or more for the unrolled and kernel networks and by
            `least_batch`. The limit is 2²¹ frames.
        held_out: The share of the sequences, up to 1,000 of them, that is kept for validation.
        early_stopping: Return the latest weights whose held-out loss is within one standard
            error of the lowest, and stop once the later half of the run so far has had none.
            False runs every step and returns the last weights.
        checks: How often the held-out loss is measured in a run of up to the default length.
            A check costs about as much as ten steps.
        mixed_precision: Run the network in bfloat16 during steps, on the CPU or on a CUDA device
            that has it. Any other device stays in float32.
        compile: Pass the network through ``torch.compile``. Neither pays on a small CPU.
        weighting: ``"dt"`` weighs the score's error at all diffusion times alike. ``"sigma"``
            favours the small times, and learns long correlations badly (Chapter 6).
        haste: Give a run of under 800 steps higher learning rates and less momentum, if the
            network allows it. `hurry` gives the factor. False takes `learning_rate` as it is.
        haste_at_any_rate: False keeps `haste` for the default `learning_rate` alone, and takes
            any other as it is. A run that fine-tunes a `start` always does so.
        held_out_frames: Hold out no more sequences than fill these frames, or 64 if that is
            more. More would only make the checks slow. None sets no such limit.
        frames_a_step: A run of the default length takes at least one step for so many frames of
            data, so that it grows with n. None grows only as √n, up to 3,000 steps.
        references: The target of a noisy sequence is its mean over up to so many training
            sequences, each weighed by its likelihood. That takes noise out of the gradient and
            leaves its mean (Chapter 10). A short run takes fewer, to save time. None
            takes the one sequence that was noised.
        lateness: From 0 to under 1. Large diffusion times, which decide the widest modes, are drawn
            more often, and their loss counts e^(lateness·t) times what `weighting` gives it. The
            best score stays the same, and so does the held-out loss. A run of under 800 steps,
            or with a context, takes 0.
        least_batch: A default batch has at least so many sequences, as far as they fit in 1,024
            frames, and never under 4.
        context_dropout: The chance that a sequence's context is replaced by zeros in a step. Then
            ``model.given(zeros)`` is the score with no context, as `gpdit.guided` needs. It suits
            one-hot labels, for which zeros are no label at all (Chapter 17).
        capture: On CUDA, record the network's two passes as CUDA graphs and replay them, to save
            launching hundreds of small kernels. Other devices ignore it. Its gain is unmeasured.
    """

    learning_rate: float = USUAL_RATE
    batch_size: int | None = None
    held_out: float = 0.1
    early_stopping: bool = True
    checks: int = 16
    mixed_precision: bool = False
    compile: bool = False
    weighting: str = "dt"
    haste: bool = True
    haste_at_any_rate: bool = True
    held_out_frames: int | None = 8192
    frames_a_step: int | None = 32
    references: int | None = 8192
    lateness: float = 0.6
    least_batch: int = 8
    context_dropout: float = 0.0
    capture: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "learning_rate", positive("learning_rate", self.learning_rate))
        object.__setattr__(self, "held_out", positive("held_out", self.held_out, below=1))
        object.__setattr__(self, "checks", count("checks", self.checks))
        object.__setattr__(self, "least_batch", count("least_batch", self.least_batch))
        for switch in (
            "early_stopping",
            "mixed_precision",
            "compile",
            "capture",
            "haste",
            "haste_at_any_rate",
        ):
            object.__setattr__(self, switch, bool(getattr(self, switch)))
        for size in ("batch_size", "held_out_frames", "frames_a_step", "references"):
            if getattr(self, size) is not None:
                object.__setattr__(self, size, count(size, getattr(self, size)))
        for share in ("lateness", "context_dropout"):
            value = getattr(self, share)
            object.__setattr__(self, share, positive(share, value, below=1) if value != 0 else 0.0)
        if self.capture and self.compile:
            raise ValueError("capture and compile both replace the network's passes. Pass one.")
        one_of("weighting", self.weighting, WEIGHTINGS)

    def held_out_count(self, n: int, length: int = 1) -> int:
        most = max(LEAST_HELD_OUT, self.held_out_frames // length) if self.held_out_frames else n
        return min(math.ceil(self.held_out * n), most, MOST_HELD_OUT, n - 1)

    def usual_steps(self, frames: int) -> int:
        return max(default_steps(frames), frames // self.frames_a_step if self.frames_a_step else 0)

    def hurry(self, steps: int, most: float) -> float:
        """The learning-rate multiplier of a short run: Adam gets it, and Muon its square.

        It is √(800/`steps`), from 1 to `most`. Above the default rate it shrinks towards 1, so
        that it never raises a rate past that of a default run, where training could diverge.
        """
        if not self.haste or not (self.haste_at_any_rate or self.learning_rate == USUAL_RATE):
            return 1.0
        headroom = min(1.0, USUAL_RATE / self.learning_rate)
        return max(1.0, headroom * min(most, math.sqrt(SHORT_RUN_STEPS / steps)))

    def batch(self, length: int, frames: int, tokens: int = 1) -> int:
        """The distinct sequences in a step of a network that likes batches of so many `frames`.

        A clip with several `tokens` a frame is many examples in itself, so two may be enough.
        """
        least = max(4, min(self.least_batch, 1024 // length)) if tokens == 1 else 2
        return self.batch_size or max(least, frames // (2 * length * tokens))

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
    return min(max(round(5 * math.sqrt(frames)), 100), 3000)
