"""What each ``gpdit`` command does. Results go to stdout, and notes to stderr."""

import sys
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

import torch

import gpdit
from gpdit.devices import choose_device
from gpdit.experiments import runner
from gpdit.files import writable_folder
from gpdit.inputs import count
from gpdit.models.architectures import ARCHITECTURES, default_options
from gpdit.ranks import Ranks
from gpdit.tables import Table, read_table, write_sequences
from gpdit.tables.messages import counted
from gpdit.tasks import symptoms
from gpdit.tasks.diagnosis import LEAST_SEQUENCES
from gpdit.training import Recipe
from gpdit.training.resuming import checkpoint_path
from gpdit.training.storage import claimed, holds_model

MOST_SAMPLED_VALUES = 2**24
OUTLIER_REMEDY = "--drop-outliers makes gaps of them."


def diagnose(options: Namespace) -> None:
    """Fit a kernel to a table, advise a window and a depth, and test the book's assumptions."""
    table, windows = _read(options, LEAST_SEQUENCES)
    report = gpdit.diagnose(windows, table.names)
    print(report.to_json() if options.json else report)
    if "outliers" in report.warnings and options.drop_outliers is None:
        _note(f"There are outliers: {OUTLIER_REMEDY}")


def train(options: Namespace) -> None:
    """Train a diffusion model on the windows of a table, and hold out the latest."""
    _refuse_to_replace(options)
    recipe = Recipe(batch_size=options.batch_size)
    sizes = {k: getattr(options, k) for k in ("steps", "window", "depth")}
    design = {k: count(k, size) for k, size in sizes.items() if size is not None}
    steps = design.pop("steps", None)
    accepted = default_options(ARCHITECTURES[options.architecture])
    for keyword in design.keys() - accepted:
        raise ValueError(f"--architecture {options.architecture} has no --{keyword}. Leave it out.")
    device = choose_device(options.device)
    table, windows = _read(options, least=2)
    seen, held_out = table.training_windows(windows.shape[1])
    # Overlapping windows reach rows that the disjoint ones leave over.
    warning = symptoms.outliers(windows, table.names) or symptoms.outliers(seen, table.names)
    if warning and options.drop_outliers is None:
        print(f"warning, outliers: {warning} {OUTLIER_REMEDY}", file=sys.stderr)
    _note(
        f"Training on {counted(len(seen), 'window')}, with the latest {len(held_out):,} held out."
    )
    with ExitStack() as stack:
        if Ranks.of(options.distributed).first:
            stack.enter_context(claimed(options.out))
            # Another run may have come and gone while the table was read.
            _refuse_to_replace(options)
        model = gpdit.train(
            seen,
            options.architecture,
            steps,
            seed=options.seed,
            device=device,
            out=options.out,
            held_out=held_out,
            recipe=recipe,
            options=design,
            columns=table.names,
            resume=options.resume,
            distributed=options.distributed,
        )
    history = model.history
    print(
        f"Saved the model of step {history.chosen_step:,} in {options.out}. Its held-out loss is "
        f"{history.chosen_loss:.4f}, and was {history.held_out_loss[0]:.4f} untrained."
    )


def sample(options: Namespace) -> None:
    """Generate sequences from a trained model, with the names and units of its table."""
    out = Path(options.out).expanduser()
    if out.is_dir() or out.suffix.lower() not in (".csv", ".npy"):
        raise ValueError(f"--out {options.out!r} must be a file whose name ends in .csv or .npy.")
    if out.exists() and not options.force:
        raise ValueError(f"{options.out!r} exists. Pass --force to replace it.")
    model = gpdit.load(options.model, choose_device(options.device))
    length, channels = model.shape
    if count("n", options.n) > (most := MOST_SAMPLED_VALUES // (length * channels)):
        raise ValueError(f"-n {options.n} is too many. This model gives {most:,} a run at most.")
    writable_folder(out.parent, "samples")
    write_sequences(out, model.sample(options.n, options.seed, denoise=True), model.columns)
    print(f"Wrote {counted(options.n, 'sequence')} of {length:,} frames to {options.out}.")


def reproduce(options: Namespace) -> None:
    """Rerun the book's experiments. Run the same command again to resume."""
    for experiment in runner.EXPERIMENTS if options.experiment is None else [options.experiment]:
        results = runner.reproduce(
            experiment, options.scale, options.out, options.device, distributed=options.distributed
        )
        print(f"{len(results)} runs in {Path(options.out, experiment)}-{options.scale}.json")


def _refuse_to_replace(options: Namespace) -> None:
    if not (options.force or options.resume):
        if checkpoint_path(options.out).exists():
            raise ValueError(
                f"{options.out!r} holds an unfinished run. Pass --resume to continue it, or "
                "--force to start afresh."
            )
        if holds_model(options.out):
            raise ValueError(f"{options.out!r} holds a model. Pass --force to replace it.")


def _read(options: Namespace, least: int) -> tuple[Table, torch.Tensor]:
    """The table and its disjoint windows, of which there are `least` or more."""
    table = read_table(options.file, **{key: getattr(options, key) for key in options.reading})
    if options.drop_outliers is not None:
        table = table.without_outliers(options.drop_outliers)
    length = table.sequence_length if options.length is None else options.length
    if length is None:
        raise ValueError("Pass the number of rows in a window, as in --length 32.")
    used = len(table.starts(length, least=least))
    for note in table.notes:
        _note(note)
    _note(f"{used:,} windows of {length:,} use {used * length:,} of the {len(table):,} rows.")
    return table, table.windows(length)


def _note(sentence: str) -> None:
    print(f"note: {sentence}", file=sys.stderr)
