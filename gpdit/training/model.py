"""A trained network as a score, with its units and its record of training (Chapter 6)."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from gpdit.diffusion import sample
from gpdit.diffusion.schedule import T0, alpha, batch_times, sigma, signal_and_noise
from gpdit.diffusion.score import cast_like
from gpdit.files import Folder
from gpdit.inputs import Array, as_sequences, as_tensor, channel_names, count, found, one_of
from gpdit.models import ARCHITECTURES, UnrolledNetwork
from gpdit.process import GaussianProcess, Tabulated
from gpdit.training.normalisation import Normalisation
from gpdit.training.storage import (
    AUTOENCODER_ARCHITECTURE,
    CONFIG,
    damaged,
    read_folder,
    write_folder,
)

FRAMES_A_PASS = 2**14


@dataclass
class History:
    """What training saw at each of its checks.

    Attributes:
        steps: The step of each check.
        training_loss: The denoising loss on training sequences, with fixed noise.
        held_out_loss: The loss on held-out sequences, with the same noise.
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
        network: The bare network. Its weights are frozen; ``model.requires_grad_()`` thaws them.
        normalisation: The `Normalisation` between the user's units and the network's.
        history: The `History` of training.
        snapshots: The weights that `train` kept along the way, by step. See `at_step`.
        shape: ``(N, d)``.
        columns: The d names of the channels, or None. Set them, and they are saved too.
    """

    def __init__(
        self,
        architecture: str,
        shape: tuple[int, int],
        normalisation: Normalisation,
        options: dict[str, Any],
        seed: int | None = None,
    ) -> None:
        super().__init__()
        self.architecture = one_of("architecture", architecture, ARCHITECTURES)
        self.network = ARCHITECTURES[architecture](*shape, seed=seed, **options)
        self.shape = shape
        self.normalisation = normalisation
        self.columns: Sequence[str] | None = None
        self.history = History()
        self.snapshots: dict[int, dict[str, Tensor]] = {}
        self.requires_grad_(False)

    def forward(self, x: Array, t: Array) -> Tensor:
        """The learned score −x − (α/σ)v of standardised sequences."""
        x = as_sequences("x", x, self.shape)
        times = batch_times(t, x)
        if found(times == 0):
            raise ValueError("t=0 has no noise for a trained model to remove. Pass t > 0.")
        weight = next(self.parameters())
        # Passes of bounded size keep memory flat and the activations in cache.
        size = max(1, FRAMES_A_PASS // self.shape[0])
        inputs, input_times = x.to(weight), times.flatten().expand(len(x)).to(weight)
        v = torch.cat(list(map(self.network, inputs.split(size), input_times.split(size))))
        signal, noise = signal_and_noise(times)
        return cast_like(-x - signal / noise * v.to(x.device), x)

    def sample(
        self,
        n: int,
        seed: int | None = None,
        *,
        steps: int = 100,
        method: str = "sde",
        denoise: bool = False,
    ) -> Tensor:
        """Generate `n` sequences in the user's units, as float64 on the CPU.

        `steps` and `method` are those of `gpdit.sample`. Sampling stops at t = 0.01, where noise
        of a tenth of a standard deviation is left, which shows on smooth data. `denoise` removes
        it with a last step to the conditional mean (x + σ²s)/α, by Tweedie's formula.
        """
        drawn = sample(self, (count("n", n), *self.shape), steps, method, seed=seed)
        if denoise:
            with torch.no_grad():
                drawn = (drawn + sigma(T0) ** 2 * self(drawn, T0)) / alpha(T0)
        return self.normalisation.restore(drawn.cpu())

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
        network, scale = self.network, self.normalisation.scale
        if not isinstance(network, UnrolledNetwork):
            raise ValueError(
                f"A {self.architecture!r} model holds no Γ or Σ. Train with "
                "architecture='unrolled', or use gpdit.probes.jacobian_probe."
            )
        return GaussianProcess(
            Tabulated(network.temporal_cov[0]),
            self.shape[0],
            network.spatial_cov.cpu() * torch.outer(scale, scale),
            self.normalisation.restore(network.mean.cpu()),
        )

    def save(self, folder: Folder) -> None:
        """Write ``weights.safetensors`` and ``config.json`` atomically, replacing any old model."""
        config = {
            "architecture": self.architecture,
            "length": self.shape[0],
            "channels": self.shape[1],
            "options": dict(self.network.options),
            "normalisation": {
                "shift": self.normalisation.shift.tolist(),
                "scale": self.normalisation.scale.tolist(),
            },
            "history": asdict(self.history),
        }
        if self.columns is not None:
            config["columns"] = channel_names("columns", self.columns, self.shape[1])
        weights = self.network.state_dict()
        for step, snapshot in self.snapshots.items():
            weights |= {f"{step}/{name}": weight for name, weight in snapshot.items()}
        write_folder(folder, config, weights)


def load(folder: Folder, device: torch.device | str = "cpu") -> DiffusionModel:
    """Open a folder written by ``model.save``. Nothing in it is unpickled or run."""
    config, weights = read_folder(folder)
    if config.get("architecture") == AUTOENCODER_ARCHITECTURE:
        raise ValueError(
            f"{str(folder)!r} holds an autoencoder, and no diffusion model. "
            "Open it with gpdit.training.load_autoencoder."
        )
    try:
        shape = (config["length"], config["channels"])
        shift, scale = (as_tensor(key, config["normalisation"][key]) for key in ("shift", "scale"))
        if not shift.shape == scale.shape == shape[1:] or (scale <= 0).any():
            raise ValueError("normalisation needs one shift and one positive scale a channel")
        model = DiffusionModel(
            config["architecture"], shape, Normalisation(shift, scale), config["options"]
        )
        model.history = History(**config["history"])
        if config.get("columns") is not None:
            model.columns = channel_names("columns", config["columns"], shape[1])
        for key in [key for key in weights if "/" in key]:
            step, name = key.split("/")
            model.snapshots.setdefault(int(step), {})[name] = weights.pop(key)
        model.snapshots = dict(sorted(model.snapshots.items()))
        model.network.load_state_dict(weights, assign=True)
    except KeyError as error:
        raise damaged(folder, f"{CONFIG} lacks the entry {error}") from error
    except (TypeError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise damaged(folder, f"{CONFIG} does not describe these weights ({cause})") from error
    return model.to(device)
