"""A trained network as a score, with its units and its record of training (Chapter 6)."""

import copy
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import torch
from torch import Tensor, nn

from gpdit.devices import moved
from gpdit.diffusion import Normalisation, sample
from gpdit.diffusion.schedule import T0, batch_times, clean_from_score, score_from_v
from gpdit.diffusion.score import cast_like
from gpdit.files import Folder
from gpdit.frames import Frame, axes, with_blanks
from gpdit.inputs import (
    Array,
    channel_names,
    count,
    draw_count,
    found,
    one_for_each,
    warn,
)
from gpdit.models.architectures import OWN, Architecture, as_stored, build, resolve
from gpdit.models.network import Network
from gpdit.process import GaussianProcess
from gpdit.randomness import borrowed_global_state, make_generator
from gpdit.training.bounds import Bounds
from gpdit.training.examples import flat_context
from gpdit.training.objective import predict
from gpdit.training.storage import write_folder

FRAMES_A_PASS = 2**14


@dataclass
class History:
    """The learning curves: what training saw at each of its validation checks.

    Attributes:
        steps: The step of each check.
        training_loss: The denoising loss on training sequences, with fixed noise.
        held_out_loss: The validation loss, on held-out sequences with the same noise.
        chosen_step: The step whose weights the model has.
        settings: The sizes, recipe, seed and device of the run, and a checksum of its data.
    """

    steps: list[int] = field(default_factory=list)
    training_loss: list[float] = field(default_factory=list)
    held_out_loss: list[float] = field(default_factory=list)
    chosen_step: int = 0
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def chosen_loss(self) -> float:
        """The held-out loss at `chosen_step`, which must be the step of a check."""
        return self.held_out_loss[self.steps.index(self.chosen_step)]


class DiffusionModel(nn.Module):
    """What `train` and `load` return: a score that can also sample and save itself.

    ``model(x, t)`` is the score of the *standardised* data, because diffusion does not commute
    with scaling. It is trained for t from 0.01 to 8, and extrapolates outside that range.
    ``model.sample`` returns the user's units.

    Attributes:
        network: The bare network. Its weights are frozen; ``requires_grad_()`` unfreezes them.
        normalisation: The `Normalisation` between the user's units and the network's.
        history: The `History` of training.
        snapshots: The weights that `train` kept along the way, by step. See `at_step`.
        shape: ``(N, d)``, or that of a clip: ``(N, H, W)`` or ``(N, C, H, W)``.
        frame: The `Frame`, which also says which cells of a picture are always missing.
        columns: The names of the channels, or None. Set them, and they are saved too.
        options: The keywords that build the network again.
        bounds: The `Bounds` that samples respect. Set it to None for samples as they come.
        context_channels: k, if it was trained with an ``(n, N, k)`` context, and otherwise 0.
    """

    frames_a_gradient = 4096

    def __init__(
        self,
        architecture: Architecture,
        shape: tuple[int, int],
        normalisation: Normalisation,
        options: dict[str, Any],
        seed: int | None = None,
        context_channels: int = 0,
        *,
        frame: Frame | None = None,
        context_frame: Frame | None = None,
    ) -> None:
        super().__init__()
        self.frame, self.context_frame = frame or Frame(shape[1:]), context_frame
        self.architecture, builder = resolve(architecture)
        self.context_channels = count("context_channels", context_channels, least=0)
        self.network, self.options = build(
            builder, shape, options, context_channels, seed, frame, context_frame
        )
        # Training leaves alone the weights that the network itself has frozen.
        self.frozen = {name for name, w in self.network.named_parameters() if not w.requires_grad}
        # It rebuilds what a user's network draws but does not save, such as random features.
        self.weights_seed = seed
        self._context: Tensor | None = None
        self.shape = (shape[0], *self.frame.shape)
        self.frames_a_gradient = max(1, self.frames_a_gradient // self.network.tokens_a_frame)
        self.normalisation = (
            replace(normalisation, frame=frame) if self.frame.is_picture else normalisation
        )
        self.columns: Sequence[str] | None = None
        self.bounds: Bounds | None = None
        self.history = History()
        self.snapshots: dict[int, dict[str, Tensor]] = {}
        self.requires_grad_(False).eval()

    def forward(self, x: Array, t: Array) -> Tensor:
        """The learned score −x − (α/σ)v of standardised sequences or clips.

        In a cell that is always missing it is −x, that of white noise, or 0 if x is NaN there.
        """
        score = self._flat_score(self.frame.sequences("x", x, self.shape[0]), t)
        if not self.frame.missing or axes(x) == 3:
            return self.frame.like(score, x)
        white = -with_blanks("x", x).nan_to_num().to(score).flatten(2)
        filled = white.index_copy(2, self.frame.present.to(score.device), score)
        return filled.unflatten(2, self.frame.shape)

    def _flat_score(self, x: Tensor, t: Array) -> Tensor:
        times = batch_times(t, x)
        if found(times == 0):
            raise ValueError("t=0 has no noise for a trained model to remove. Pass t > 0.")
        inputs = (x, times.flatten().expand(len(x)), self.context_for(x))
        # Passes of bounded size keep memory flat and the activations in cache.
        size = max(1, FRAMES_A_PASS // (self.shape[0] * self.network.tokens_a_frame))
        passes = zip(*(moved(part, self.first_weight).split(size) for part in inputs), strict=True)
        v = torch.cat([predict(self.network, *part) for part in passes])
        return cast_like(score_from_v(v.to(x.device), x, times), x)

    @property
    def flat_shape(self) -> tuple[int, int]:
        """``(N, d)``, as the network takes it."""
        return self.shape[0], self.frame.size

    @property
    def sampler(self) -> str:
        """The default method of sampling. A network with a gate has laws to keep in proportion."""
        return "dpm" if self.options.get("gate") else "sde"

    def rebuilt_network(self, seed: int | None) -> Network:
        """An untrained network of the same kind and options."""
        sizes = self.flat_shape, self.options, self.context_channels
        return build(type(self.network), *sizes, seed, self.frame, self.context_frame)[0]

    @property
    def first_weight(self) -> Tensor:
        """It has the dtype and the device in which the network computes."""
        return next(weight for weight in self.parameters() if weight.is_floating_point())

    def given(self, context: Array) -> "DiffusionModel":
        """The model with its context filled in, which is an ordinary score again.

        `context` is ``(n, N, k)``, in the units that `train` got it in. It has one row for each
        sequence of the calls to come, or one for all, which the metrics and `impute` need. The
        result shares this model's weights.
        """
        if not self.context_channels:
            raise ValueError(
                "This model was trained with no context. Leave it out, or train with context=."
            )
        conditioned = copy.copy(self)
        conditioned._context = flat_context(
            "context", context, self.shape[0], self.context_frame, self.context_channels
        ).clone()
        return conditioned

    def context_for(self, x: Tensor) -> Tensor:
        """The context of each ``(N, d)`` sequence of `x`, with no features if it takes none."""
        if not self.context_channels and self._context is None:
            return x[..., :0].detach()
        if self._context is None:
            raise ValueError(
                f"This model needs a context of shape (n, {self.shape[0]}, "
                f"{self.context_channels}). Use model.given(context) as the score, or "
                "model.sample(n, context=context)."
            )
        return one_for_each("context", self._context, len(x))

    def sample(
        self,
        n: int,
        seed: int | None = None,
        *,
        steps: int = 100,
        method: str | None = None,
        denoise: bool = False,
        context: Array | None = None,
    ) -> Tensor:
        """Generate `n` sequences in the user's units, as float64 on the CPU.

        Clips have the shape of those that it was trained on, with NaN in their missing cells.
        The sampler takes `steps` steps of a `method` of `gpdit.sample`. None takes the reverse
        SDE, as `sampler` names it. Sampling stops at t = 0.01, where noise of a tenth of a
        standard deviation is left, which shows on smooth data. `denoise` removes it with a last
        step to the conditional mean (x + σ²s)/α, by Tweedie's formula. `context` is the ``(n, N,
        k)`` context of a model that was trained with one.

        A network with a gate first draws a regime for each sample, in the data's proportions, which
        `gpdit.sample` does not do (Chapter 17).
        """
        score = self if context is None else self.given(context)
        size = (draw_count("n", n, self.shape), *self.flat_shape)
        if gate := self.network.regime_gate():
            score = copy.copy(self)
            score._context = gate.draw(n, make_generator(seed, "regimes"))
        drawn = sample(score, size, steps, method, seed=seed)
        if denoise:
            with torch.no_grad():
                drawn = clean_from_score(score(drawn, T0), drawn, T0)
        drawn = self.normalisation.restore(drawn.cpu())
        return self.frame.unflatten(
            self.bounds.respected(drawn, self.frame) if self.bounds else drawn
        )

    def at_step(self, step: int) -> "DiffusionModel":
        """The model as it was at `step`, which is one of the `snapshots` passed to `train`."""
        step = count("step", step, least=0)
        if step not in self.snapshots:
            raise ValueError(
                f"step={step} is not among this model's snapshots, {sorted(self.snapshots)}. "
                "Pass one of them, or train with that step in snapshots=[...]."
            )
        # The memo gives the copy no snapshots of its own.
        earlier = copy.deepcopy(self, {id(self.snapshots): {}})
        earlier.network.load_state_dict(self.snapshots[step])
        earlier.history.chosen_step = step
        return earlier

    def learned_process(self) -> GaussianProcess:
        """The μ, Γ and Σ that an ``"unrolled"`` model has learned, in the user's units."""
        if not hasattr(self.network, "process"):
            raise ValueError(
                f"A {self.architecture!r} model holds no Γ or Σ. Train with "
                "architecture='unrolled', or use gpdit.probes.jacobian_probe."
            )
        network: Any = self.network
        context = self.context_for(torch.zeros(1, *self.flat_shape))
        gp, units = network.process(moved(context, self.first_weight)), self.normalisation
        spatial_cov = gp.spatial_cov * torch.outer(units.scale, units.scale)
        return GaussianProcess(gp.kernel, gp.length, spatial_cov, units.restore(gp.mean))

    def config(self) -> dict[str, Any]:
        """All but the weights, as ``config.json`` holds it."""
        config = {
            "architecture": self.architecture,
            "length": self.shape[0],
            "channels": self.frame.size,
            "options": as_stored(self.options),
            "normalisation": {
                "shift": self.normalisation.shift.tolist(),
                "scale": self.normalisation.scale.tolist(),
            },
            "history": asdict(self.history),
        }
        if self.architecture.startswith(OWN):
            config["weights_seed"] = self.weights_seed
        if self.context_channels:
            config["context_channels"] = self.context_channels
        for key, frame in (("frame", self.frame), ("context_frame", self.context_frame)):
            if frame is not None and frame.is_picture:
                config[key] = asdict(frame)
        if self.bounds is not None:
            config["bounds"] = asdict(self.bounds)
        if self.columns is not None:
            config["columns"] = channel_names("columns", self.columns, self.frame.channels)
        return config

    def save(self, folder: Folder) -> None:
        """Write ``weights.safetensors`` and ``config.json`` atomically, replacing any old model."""
        weights = self.network.state_dict()
        for step, snapshot in self.snapshots.items():
            weights |= {f"{step}/{name}": weight for name, weight in snapshot.items()}
        write_folder(folder, self.config(), weights)
        if self.architecture.startswith(OWN) and not self._survives_loading():
            warn(
                f"The model in {str(folder)!r} will load with other outputs, or not at all: the "
                "network holds something that is neither a weight nor a buffer made in __init__. "
                "Keep it with register_buffer."
            )

    @torch.no_grad()
    def _survives_loading(self) -> bool:
        k, weight = self.context_channels, self.first_weight
        twin = self.rebuilt_network(self.weights_seed)
        twin.eval().requires_grad_(False)
        try:
            twin.to(weight.device).load_state_dict(self.network.state_dict(), assign=True)
        except RuntimeError:
            return False
        size = (2, *self.flat_shape)
        x = moved(torch.linspace(-1, 1, math.prod(size)).view(size), weight)
        inputs, outputs = (x, x.new_ones(2), x.new_zeros(2, self.shape[0], k)), []
        for network in (self.network, twin):
            with borrowed_global_state(0, "comparison", weight.device):
                outputs.append(predict(network, *inputs))
        return torch.allclose(outputs[0], outputs[1], rtol=1e-3, atol=1e-4, equal_nan=True)
