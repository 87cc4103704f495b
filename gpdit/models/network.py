"""What training needs to know of a network (Chapter 6)."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from torch import Tensor, nn

from gpdit.models.gate import MomentGate


class Network(nn.Module):
    """Maps noisy sequences ``(batch, N, d)`` and times ``(batch,)`` to v. Its score is −x − (α/σ)v.

    A subclass needs only ``__init__(self, length, channels, *, seed=None, **options)`` and
    ``forward(self, x, t)``. To be told a ``(batch, N, k)`` context, ``forward`` also takes
    ``context=None``, and ``__init__`` may take ``context_channels``, which is k. To be told
    how the d numbers of a clip's frame are laid out, ``__init__`` takes ``data_frame``, a `Frame`.

    Attributes:
        options: Keywords that it has settled itself, to be saved with those that it was given.
        first_options: The value of each option that a stored model may lack.
        inherited_options: Those that a resumed run keeps, unless they are passed again.
        reach: The largest lag across which one frame can affect the output at another.
        most_default_steps: The longest run that `train` chooses by itself.
        most_hurry: The largest learning-rate multiplier that a short run may take (`Recipe.haste`).
        frames_a_batch: The frames in a default batch.
        tokens_a_frame: The tokens or cells into which it cuts a picture. They count as frames in
            the default batch and steps, and in the size of a pass over many clips.
        needs_full_precision: Whether it cannot train in bfloat16, or on a device with no float64.
    """

    options: Mapping[str, Any] = MappingProxyType({})
    first_options: Mapping[str, Any] = MappingProxyType({})
    inherited_options: tuple[str, ...] = ()
    reach: int
    most_default_steps = 3000
    most_hurry = 1.0
    frames_a_batch = 1024
    tokens_a_frame = 1
    needs_full_precision = False

    def __init__(self, *shape: int, **options: Any) -> None:
        """A subclass may pass its own arguments on, or none."""
        super().__init__()

    def hidden_matrices(self) -> list[Tensor]:
        """The weights that training updates with Muon. Adam updates the rest."""
        return []

    def regime_gate(self) -> MomentGate | None:
        """The gate whose regimes it is trained on, and takes as a context, if there is one."""
        return None

    def prepare(self, data: Tensor) -> None:
        """Set what is better measured from the training sequences than learned by gradients."""

    def prepare_context(self, data: Tensor, context: Tensor) -> None:
        """Set what is measured from the context, which is in the user's units, after `prepare`."""
