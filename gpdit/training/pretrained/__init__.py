"""The small trained models that ship with the package (Chapters 9 to 17)."""

from pathlib import Path

import torch

from gpdit.inputs import one_of
from gpdit.models import Autoencoder
from gpdit.training.autoencoding import load_autoencoder
from gpdit.training.loading import load
from gpdit.training.model import DiffusionModel

PRETRAINED = Path(__file__).parent
AUTOENCODER, FILLER = "ball-autoencoder", "weather-filler"
OPENED_BY = {AUTOENCODER: "training.pretrained_autoencoder", FILLER: "filling.pretrained_filler"}


def pretrained(name: str, device: torch.device | str = "cpu") -> DiffusionModel:
    """A model that ships with the package. Nothing is downloaded.

    ``"standard"``, ``"slow"``, ``"smooth"`` and ``"oscillating"`` are DiTs for the
    ``gpdit.experiments.named_process`` of that name, and ``gpdit reproduce probes`` rebuilds them.
    Each has a snapshot at step 0, and ``"standard"`` has seven more.

    ``"echo-dit"``, ``"echo-unet"`` and ``"echo-deep-unet"`` were trained on
    ``named_process("echo", 128)``, and ``gpdit reproduce equal-size`` rebuilds them.

    ``"ball-dit"`` and ``"ball-video-unet"`` generate the latents of `pretrained_autoencoder`,
    and ``gpdit reproduce video`` rebuilds all three.

    ``"non-gaussian"`` and ``"gplvm"`` come from ``gpdit reproduce departures``, and ``"weather"``
    from ``gpdit reproduce weather``.

    ``"stamps"`` is a ``"kernel"`` network for ``gpdit.experiments.stamped_process("smooth", n)``,
    and ``gpdit reproduce iteration`` rebuilds it. Call ``given(stamps)`` on it for a score.

    ``"clouds"`` is a ``"spacetime"`` network for ``gpdit.FieldProcess(wind=(0, 1.5))``, and
    ``gpdit reproduce field-defaults`` rebuilds it.

    ``"winds"`` is one with a gate, for ``gpdit.data.named_mixture("eight-winds")``, and
    ``gpdit reproduce mixtures`` rebuilds it.
    """
    if name in OPENED_BY:
        raise ValueError(f"{name!r} is no score. Call gpdit.{OPENED_BY[name]}().")
    names = sorted({path.parent.name for path in PRETRAINED.glob("*/config.json")} - {*OPENED_BY})
    return load(PRETRAINED / one_of("name", name, names), device)


def pretrained_autoencoder(device: torch.device | str = "cpu") -> Autoencoder:
    """The autoencoder of the bouncing ball, which ships with the package (Chapter 11)."""
    return load_autoencoder(PRETRAINED / AUTOENCODER, device)
