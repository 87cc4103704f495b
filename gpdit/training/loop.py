"""Train a network by denoising, and stop on held-out loss (Chapter 6)."""

import json
import math
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor
from tqdm.auto import tqdm

from gpdit.devices import Device, choose_device, has_float64
from gpdit.files import Folder
from gpdit.inputs import Array, as_sequences, channel_names, count
from gpdit.randomness import make_generator
from gpdit.ranks import Ranks
from gpdit.training.checks import Diverged, HeldOutChecks
from gpdit.training.model import DiffusionModel, load
from gpdit.training.normalisation import Normalisation
from gpdit.training.optimiser import Optimiser
from gpdit.training.recipe import Recipe, default_steps
from gpdit.training.resuming import Checkpoint, checkpoint_path, digest, require_same_run
from gpdit.training.storage import holds_model, prepare_folder


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C during `train`. Its `model` is the best one so far."""

    def __init__(self, message: str, model: DiffusionModel) -> None:
        super().__init__(message)
        self.model = model
        self.add_note("In a notebook, sys.last_value.model is now the best model so far.")


def train(
    data: Array,
    architecture: str = "dit",
    steps: int | None = None,
    standardise: bool = True,
    seed: int | None = None,
    device: Device = None,
    out: Folder | None = None,
    *,
    held_out: Array | None = None,
    recipe: Recipe | None = None,
    options: dict[str, Any] | None = None,
    snapshots: Iterable[int] = (),
    monitor: Callable[[int, DiffusionModel], object] | None = None,
    progress: bool = True,
    columns: Sequence[str] | None = None,
    resume: bool = False,
    distributed: bool = False,
) -> DiffusionModel:
    """Learn the score of `data` by denoising (Chapter 6).

    Unless `held_out` is given, a random tenth of the sequences is held out, and so they must not
    overlap one another. The model that is returned has the latest weights whose held-out loss is
    within one standard error of the lowest.

    Args:
        data: ``(n, N, d)`` sequences, at least two, with no missing value.
        architecture: ``"dit"``, ``"unet"``, ``"video-unet"``, or ``"unrolled"`` for descent with
            a learned Γ and Σ.
        steps: The most steps to take. None takes up to 3,000, or 300 for an unrolled
            network, and fewer for little data.
        standardise: Give each channel mean 0 and variance 1. See ``model.normalisation``.
        seed: Fixes the split, the initial weights and the noise.
        device: None takes CUDA if there is one, and otherwise the CPU.
        out: A folder to save the model in. Until the run ends, it also holds a checkpoint.
        held_out: Sequences to check on, which share no frame with `data`. All of `data` is then
            trained on, and its sequences may overlap.
        recipe: A `Recipe`, for the rate, the batch and early stopping.
        options: Keywords of the network, such as ``{"width": 64, "depth": 4}``.
        snapshots: Steps whose weights to keep and save too, for ``model.at_step``. Step 0 is the
            untrained network. Steps after an early stop are not reached.
        monitor: Called with the step and the model so far at each held-out check.
        progress: Whether to show a progress bar.
        columns: The names of the channels, which are saved with the model.
        resume: Continue the run in `out`, which must have had the same data and settings. A
            finished run is returned as it is, and with nothing in `out` a new one starts.
        distributed: Share each batch among the processes of ``torch.distributed``. All of them
            make the same call and get the same model, and only the first writes to `out`.

    Raises:
        TrainingInterrupted: On Ctrl-C. It holds the best model so far, which is saved in `out`.
    """
    data, held_out = _checked_data(data, held_out)
    n, length, channels = data.shape
    if resume and out is None:
        raise ValueError("resume=True needs the folder of the run. Pass it as out.")
    recipe, device, ranks = recipe or Recipe(), choose_device(device), Ranks.of(distributed)
    _require_precision(architecture, recipe, device)
    earlier = Checkpoint.load(out) if resume and out and checkpoint_path(out).exists() else None
    given_seed = None if seed is None else count("seed", seed, least=0)
    if given_seed is None:
        seed = ranks.agree(earlier.seed if earlier else secrets.randbits(63))
    else:
        seed = given_seed

    set_aside = recipe.held_out_count(n) if held_out is None else 0
    normalisation = Normalisation.fit(data) if standardise else Normalisation.identity(channels)
    model = DiffusionModel(architecture, (length, channels), normalisation, options or {}, seed)
    model.to(device)
    model.columns = None if columns is None else channel_names("columns", columns, channels)
    usual_steps = min(default_steps((n - set_aside) * length), model.network.most_default_steps)
    steps = usual_steps if steps is None else count("steps", steps)
    snapshots = _snapshot_steps(snapshots, steps)
    given = [part.double() for part in (data, held_out) if part is not None]
    model.history.settings = asdict(recipe) | {
        "sequences": n,
        "held_out_sequences": set_aside if held_out is None else len(held_out),
        "data_sha256": digest(*given),
        "standardise": bool(standardise),
        "steps": steps,
        "snapshots": sorted(snapshots),
        "seed": given_seed,
        "device": device.type,
    }
    run = _description(model)
    if out is not None:
        if earlier is not None:
            require_same_run(earlier.run, run, out)
        elif resume and holds_model(out):
            finished = load(out, device)
            require_same_run(_description(finished), run, out)
            return finished
        prepare_folder(out)
    # No rank may write before all have read.
    ranks.wait()
    out = out if ranks.first else None

    generator = make_generator(seed, "training", device)
    seen, unseen = _split(data, held_out, set_aside, normalisation, generator, device)
    model.network.prepare(seen)
    checks = HeldOutChecks(model, seen, unseen, generator, ranks)
    optimiser = Optimiser(model.network, seen, steps, recipe, generator, ranks)
    if earlier is not None:
        earlier.restore(checks, optimiser)
    interval = math.ceil(min(steps, usual_steps) / recipe.checks)
    with _keeping_the_best(checks, recipe, out):
        for step in _checked_steps(optimiser, checks, interval, snapshots, progress):
            if out is not None:
                Checkpoint.take(run, seed, checks, optimiser).save(out)
            if monitor is not None:
                monitor(step, model)
    return model


def _checked_data(data: Array, held_out: Array | None) -> tuple[Tensor, Tensor | None]:
    data = as_sequences("data", data).detach().cpu()
    n, length, channels = data.shape
    if held_out is not None:
        return data, as_sequences("held_out", held_out, (length, channels)).detach().cpu()
    if n < 2:
        raise ValueError("data holds 1 sequence, but one must be held out. Pass at least 2.")
    return data, None


def _require_precision(architecture: str, recipe: Recipe, device: torch.device) -> None:
    if architecture == "unrolled" and (recipe.mixed_precision or not has_float64(device)):
        raise ValueError(
            "An unrolled network iterates in float32 and finds its step sizes in float64. Train "
            "it on the CPU or CUDA, without mixed_precision."
        )


def _split(
    data: Tensor,
    held_out: Tensor | None,
    set_aside: int,
    normalisation: Normalisation,
    generator: torch.Generator,
    device: torch.device,
) -> tuple[Tensor, Tensor]:
    """The standardised sequences to train on, shuffled, and those to check on."""
    sequences = normalisation.standardise(data).to(device, torch.float32)
    sequences = sequences[torch.randperm(len(data), generator=generator, device=device)]
    unseen, seen = sequences[:set_aside], sequences[set_aside:]
    return seen, unseen if held_out is None else normalisation.standardise(held_out).to(seen)


def _description(model: DiffusionModel) -> dict[str, Any]:
    """All that decides a run, as it reads back from JSON."""
    design = {"architecture": model.architecture, "columns": model.columns}
    return json.loads(json.dumps(design | dict(model.network.options) | model.history.settings))


def _checked_steps(
    optimiser: Optimiser, checks: HeldOutChecks, interval: int, snapshots: set[int], progress: bool
) -> Iterator[int]:
    """Train on from the model's last check, and yield the step of each new one."""
    model, steps, recipe = checks.model, optimiser.steps, optimiser.recipe
    step = model.history.steps[-1] if model.history.steps else -1
    with tqdm(
        total=steps,
        initial=max(step, 0),
        desc="training",
        leave=False,
        disable=not (progress and checks.ranks.first),
    ) as bar:
        while step < steps and not (recipe.early_stopping and checks.stalled()):
            start = step + 1
            due = min(step + max(interval, step // recipe.checks), steps) if start else 0
            for step in range(start, due + 1):
                if step:
                    optimiser.step(step)
                    bar.update()
                if step in snapshots:
                    weights = model.network.state_dict()
                    model.snapshots[step] = {k: w.to("cpu", copy=True) for k, w in weights.items()}
            bar.set_postfix(held_out_loss=f"{checks.record(step):.4f}")
            yield step


@contextmanager
def _keeping_the_best(checks: HeldOutChecks, recipe: Recipe, out: Folder | None) -> Iterator[None]:
    """Choose and save the weights when the run ends, be it in time, by Ctrl-C or by diverging."""
    try:
        yield
    except KeyboardInterrupt:
        raise TrainingInterrupted(_rescue(checks, out, replace=True), checks.model) from None
    except Diverged as error:
        raise Diverged(f"{error} {_rescue(checks, out, replace=False)}".strip()) from None
    if recipe.early_stopping:
        checks.restore_best()
    if out is not None:
        checks.model.save(out)
        checkpoint_path(out).unlink()


def _rescue(checks: HeldOutChecks, out: Folder | None, replace: bool) -> str:
    """Go back to the best weights of a run that was cut short, save them, and say what is kept."""
    if not checks.model.history.steps:
        return ""
    checks.restore_best()
    step = checks.model.history.chosen_step
    if out is None or not checkpoint_path(out).exists():
        return ""
    if step and (replace or not holds_model(out)):
        checks.model.save(out)
        return f"The best model so far, of step {step:,}, and a checkpoint are in {str(out)!r}."
    return f"The last good checkpoint is in {str(out)!r}."


def _snapshot_steps(snapshots: Iterable[int], steps: int) -> set[int]:
    if not isinstance(snapshots, Iterable):
        raise TypeError(f"snapshots={snapshots!r} is not a list. Pass steps, such as [0, 10, 100].")
    wanted = {count("snapshots", step, least=0) for step in snapshots}
    if max(wanted, default=0) > steps:
        raise ValueError(
            f"snapshots holds {max(wanted)}, but training takes {steps} steps. Pass earlier "
            "snapshots or more steps."
        )
    return wanted
