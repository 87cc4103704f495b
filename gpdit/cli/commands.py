"""What each ``gpdit`` command does. Results go to stdout, and notes to stderr."""

import io
import math
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import gpdit
from gpdit.devices import choose_device
from gpdit.experiments import runner
from gpdit.files import reserved, write_atomically
from gpdit.filling.interface import complete, prepare
from gpdit.filling.settings import Settings
from gpdit.frames import Frame
from gpdit.inputs import count
from gpdit.models.architectures import ARCHITECTURES, default_options
from gpdit.progress import note
from gpdit.ranks import Ranks
from gpdit.tables import write_sequences
from gpdit.tables.messages import counted
from gpdit.tasks import Comparison
from gpdit.tasks.diagnosis import LEAST_SEQUENCES
from gpdit.training import DiffusionModel, Recipe
from gpdit.training.bounds import Edges
from gpdit.training.clips import WindowedClips, Windows, read_windows
from gpdit.training.resuming import checkpoint_path
from gpdit.training.stand_ins import METHOD, with_stand_ins
from gpdit.training.storage import claimed, holds_model
from gpdit.training.windows import OUTLIER_REMEDY

MOST_SAMPLED_VALUES = 2**24
# A comparison draws samples of about this many frames, which takes seconds.
COMPARED_FRAMES = 2**15


def diagnose(options: Namespace) -> None:
    """Fit a kernel to a table, advise a window and a depth, and test the book's assumptions."""
    windowed = _read(options, LEAST_SEQUENCES)
    for sentence in windowed.notes:
        note(sentence)
    report = gpdit.diagnose(windowed.disjoint(), windowed.names, gaps=windowed.gaps)
    print(report.to_json() if options.json else report)
    if "outliers" in report.warnings and options.drop_outliers is None and not report.frame:
        note(f"There are outliers: {OUTLIER_REMEDY}")


def train(options: Namespace) -> None:
    """Train a diffusion model on the windows of a table, and hold out the latest."""
    _refuse_to_replace(options)
    recipe = Recipe(batch_size=options.batch_size)
    sizes = {k: getattr(options, k) for k in ("steps", "window", "depth", "patch")}
    design: dict[str, Any] = {k: count(k, size) for k, size in sizes.items() if size is not None}
    steps = design.pop("steps", None)
    if options.attention:
        design["attention"] = options.attention
    if options.gate is not None:
        design["gate"] = options.gate
    if options.gaussian_start:
        design["gaussian_start"] = True
    if options.architecture:
        _refuse_other_options(options.architecture, design)
    device = choose_device(options.device)
    windowed = _read(options, least=2)
    usual = "spacetime" if isinstance(windowed, WindowedClips) else "dit"
    architecture = options.architecture or usual
    _refuse_other_options(architecture, design)
    if options.gaussian_start is False and architecture == "dit":
        design["gaussian_start"] = False
    first = Ranks.of(options.distributed).first
    with ExitStack() as stack:
        if first:
            stack.enter_context(claimed(options.out, reentrant=False))
            # Another run may have come and gone while the table was read.
            _refuse_to_replace(options)
        model = gpdit.train(
            windowed,
            architecture,
            steps,
            seed=options.seed,
            device=device,
            out=options.out,
            recipe=recipe,
            options=design,
            resume=options.resume,
            distributed=options.distributed,
            bounds=_bounds(options),
        )
    history = model.history
    print(
        f"Saved the model of step {history.chosen_step:,} in {options.out}. Its held-out loss is "
        f"{history.chosen_loss:.4f}, and was {history.held_out_loss[0]:.4f} untrained."
    )
    if first and history.settings["sequences"] >= LEAST_SEQUENCES and windowed.length > 1:
        report = _comparison(model, windowed, None, options.seed, classifier=False)
        print(f"\n{report.summary()}")


def compare(options: Namespace) -> None:
    """Set a model's samples against the table that it was trained on."""
    with _plot_file(options) as picture:
        model = gpdit.load(options.model, choose_device(options.device))
        length, channels = model.shape[0], model.frame.channels
        if options.length not in (None, length):
            raise ValueError(f"This model has a length of {length:,}. Leave --length out.")
        options.length, options.columns = length, options.columns or model.columns
        windowed = _read(options, least=2)
        for sentence in windowed.notes:
            note(sentence)
        if isinstance(windowed, WindowedClips) or model.frame.is_picture:
            _require_same_frames(model, windowed)
        elif (found := len(windowed.names)) != channels:
            raise ValueError(
                f"The table has {counted(found, 'channel')}, and the model "
                f"{channels:,}. Name the model's with --columns."
            )
        n = None if options.n is None else _sample_count(options.n, model, LEAST_SEQUENCES)
        report = _comparison(model, windowed, n, options.seed)
        if picture is not None:
            _save_picture(picture, report.plot())
    print(report.to_json() if options.json else report)


def fill(options: Namespace) -> None:
    """Fill every gap of a table, with intervals, and score that on values that it hides."""
    _fill(options, horizon=0)


def forecast(options: Namespace) -> None:
    """Forecast the rows after the last, with intervals, and score that on earlier rows."""
    _fill(options, count("horizon", options.horizon))


def sample(options: Namespace) -> None:
    """Generate sequences from a trained model, with the names and units of its table."""
    with reserved(_named("out", options.out, ".csv", ".npy"), "samples", options.force) as out:
        model = gpdit.load(options.model, choose_device(options.device))
        if model.frame.is_picture:
            _named("out", options.out, ".npy")
        length, n = model.shape[0], _sample_count(options.n, model)
        write_sequences(out, model.sample(n, options.seed, denoise=True), model.columns)
    print(f"Wrote {counted(n, 'sequence')} of {length:,} frames to {options.out}.")


def reproduce(options: Namespace) -> None:
    """Rerun the book's experiments. Run the same command again to resume."""
    for experiment in runner.EXPERIMENTS if options.experiment is None else [options.experiment]:
        results = runner.reproduce(
            experiment, options.scale, options.out, options.device, distributed=options.distributed
        )
        print(f"{len(results)} runs in {Path(options.out, experiment)}-{options.scale}.json")


def _fill(options: Namespace, horizon: int) -> None:
    """All that could be refused is looked at before training begins."""
    wishes = options.length, options.level, None, options.steps, _bounds(options), options.seed
    settings = Settings(horizon, *wishes, choose_device(options.device), True, options.angles)
    reading = _reading(options)
    with _table_file(options, horizon) as out, _plot_file(options) as picture, ExitStack() as stack:
        saved = options.model is not None and holds_model(options.model)
        form, model = prepare(options.file, options.model if saved else None, settings, reading)
        form.with_intervals(*[form.grid.table.values] * 3)
        for sentence in form.grid.table.notes:
            note(sentence)
        if options.model is not None and not saved:
            stack.enter_context(_new_model_folder(options.model))
        filled = complete(form, model, settings)
        # The model is first, so that the same command can follow a save that was cut short.
        if options.model is not None and not saved:
            filled.model.save(options.model)
        filled.to_csv(out)
        if picture is not None:
            _save_picture(picture, filled.plot())
    note(f"Wrote {counted(len(filled.values), 'row')} to {options.out}.")
    print(filled.report.to_json() if options.json else filled.report)


def _named(flag: str, name: str, *suffixes: str) -> Path:
    path = Path(name).expanduser()
    if path.is_dir() or path.suffix.lower() not in suffixes:
        raise ValueError(
            f"--{flag} {name!r} must be a file whose name ends in {' or '.join(suffixes)}."
        )
    return path


def _table_file(options: Namespace, horizon: int) -> AbstractContextManager[Path]:
    out = _named("out", options.out, ".csv")
    if horizon:
        return reserved(out, "the forecast", options.force, Path(options.file).expanduser())
    # A filled table holds all of its input, and so may replace it.
    return reserved(out, "the table", options.force)


def _plot_file(options: Namespace) -> AbstractContextManager[Path | None]:
    if options.plot is None:
        return nullcontext()
    picture = _named("plot", options.plot, ".png", ".pdf", ".svg")
    return reserved(picture, "the plot", options.force, Path(options.file).expanduser())


@contextmanager
def _new_model_folder(folder: str) -> Iterator[None]:
    with claimed(folder, reentrant=False):
        if holds_model(folder):
            raise ValueError(
                f"Another run has just saved a model in {folder!r}. Run this again to use that "
                "model, or pass another folder."
            )
        note(f"There is no model in {folder} yet, so one is trained and saved there.")
        yield


def _save_picture(picture: Path, panels: list[Any]) -> None:
    drawn = io.BytesIO()
    panels[0].get_figure(root=True).savefig(drawn, format=picture.suffix[1:])
    write_atomically(picture, drawn.getvalue())


def _bounds(options: Namespace) -> Edges:
    low, high = dict(options.at_least), dict(options.at_most)
    return {name: (low.get(name), high.get(name)) for name in low | high}


def _reading(options: Namespace) -> dict[str, Any]:
    return {keyword: getattr(options, keyword) for keyword in (*options.reading, "drop_outliers")}


def _sample_count(n: int, model: DiffusionModel, least: int = 1) -> int:
    if count("n", n, least) > (most := MOST_SAMPLED_VALUES // math.prod(model.shape)):
        raise ValueError(f"-n {n} is too many. This model gives {most:,} a run at most.")
    return n


def _comparison(
    model: DiffusionModel,
    windowed: Windows,
    n: int | None,
    seed: int | None,
    classifier: bool = True,
) -> Comparison:
    """What ``gpdit sample`` would write, against the windows that ``gpdit train`` takes."""
    seen, held_out = windowed.split()
    if windowed.gaps:
        note(f"The real windows are compared with their blanks drawn. {METHOD}")
        seen, held_out = (part.values for part in with_stand_ins(seen, held_out))
    tokens = model.shape[0] * model.network.tokens_a_frame
    n = n or max(LEAST_SEQUENCES, min(1000, COMPARED_FRAMES // tokens))
    with warnings.catch_warnings():
        # The report's range says the same of every channel.
        warnings.filterwarnings("ignore", ".* are negative, and no training value was")
        samples = model.sample(n, seed, denoise=True)
    return gpdit.compare(samples, seen, held_out, windowed.names, classifier=classifier)


def _refuse_other_options(architecture: str, design: dict[str, Any]) -> None:
    for keyword in design.keys() - default_options(ARCHITECTURES[architecture]):
        flag = keyword.replace("_", "-")
        raise ValueError(f"--architecture {architecture} has no --{flag}. Leave it out.")


def _require_same_frames(model: DiffusionModel, windowed: Windows) -> None:
    if (frame := Frame.of("data", windowed.disjoint())) != model.frame:
        raise ValueError(
            f"The file has frames of shape {frame.shape} with {len(frame.missing):,} missing "
            f"cells, and the model {model.frame.shape} with {len(model.frame.missing):,}. Pass "
            "what it was trained on, with --maps if that had it."
        )


def _refuse_to_replace(options: Namespace) -> None:
    if not (options.force or options.resume):
        if checkpoint_path(options.out).exists():
            raise ValueError(
                f"{options.out!r} holds an unfinished run. Pass --resume to continue it, or "
                "--force to start afresh."
            )
        if holds_model(options.out):
            raise ValueError(f"{options.out!r} holds a model. Pass --force to replace it.")


def _read(options: Namespace, least: int) -> Windows:
    """The table or the pictures of the command, which must give `least` disjoint windows."""
    cut = options.length, options.gaps, least
    return read_windows(options.file, *cut, maps=options.maps, **_reading(options))
