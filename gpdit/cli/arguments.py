"""The arguments of the ``gpdit`` command (docs/command-line.md)."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from gpdit import __version__
from gpdit.cli import commands
from gpdit.experiments.runner import EXPERIMENTS, SCALES
from gpdit.models import ARCHITECTURES
from gpdit.models.spacetime import ATTENTIONS
from gpdit.tables.outliers import OUTLIER_SPREADS

DEVICE = "where the network runs, such as 'cpu' or 'cuda:1' (default: CUDA if there is one)"
SEED = "an integer that makes the result repeatable (default: fresh random numbers)"
SCALE = (
    "the size of the runs: smoke takes seconds, book two cores, and paper a GPU, with sizes not "
    "confirmed to be the paper's (default: book)"
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See {self.prog} --help.")


def _bound(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    with suppress(ValueError):
        if name:
            return name, float(value)
    raise argparse.ArgumentTypeError(f"{text!r} is not a column and a number, as in rain=0")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="gpdit", description="The book's command line.")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True)

    def command(run: Callable[[argparse.Namespace], None]) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        subparser.set_defaults(run=run)
        return subparser

    diagnose = command(commands.diagnose)
    _add_window_options(diagnose)
    diagnose.add_argument("--json", action="store_true", help="print the report as JSON")

    train = command(commands.train)
    _add_window_options(train)
    add = train.add_argument
    add("--out", required=True, metavar="DIR", help="the folder in which to save the model")
    either = train.add_mutually_exclusive_group().add_argument
    either("--force", action="store_true", help="replace a model or an unfinished run in --out")
    either("--resume", action="store_true", help="continue the unfinished run in --out")
    about = "the sequences in a training step, summed over all processes"
    add("--batch-size", type=int, metavar="B", help=about)
    about = "the most training steps to take (default: by the size of the data)"
    add("--steps", type=int, metavar="K", help=about)
    about = "the kind of network (default: dit, or spacetime for pictures)"
    add("--architecture", choices=ARCHITECTURES, help=about)
    about = "what a patch of the spacetime network attends to (default: factorised)"
    add("--attention", choices=ATTENTIONS, help=about)
    about = "the pixels in a side of its patches (default: 2, or more for a large picture)"
    add("--patch", type=int, metavar="Q", help=about)
    about = "a DiT attends to lags below J, and to patches under J apart (default: all)"
    add("--window", type=int, metavar="J", help=about)
    add("--depth", type=int, metavar="L", help="the number of blocks in the network")
    about = "learn a correction to the sample covariance's score (default: where the data allows)"
    add("--gaussian-start", action=argparse.BooleanOptionalAction, help=about)
    about = "tell a transformer each window's second moments, for a mixture (default: by a test)"
    add("--gate", action=argparse.BooleanOptionalAction, help=about)
    _add_bounds(train)
    add("--seed", type=int, help=SEED)
    add("--device", help=DEVICE)

    compare = command(commands.compare)
    add = compare.add_argument
    add("model", metavar="DIR", help="a folder written by gpdit train")
    _add_window_options(compare)
    add("-n", type=int, help="the number of samples (default: up to 1,000)")
    add("--json", action="store_true", help="print the report as JSON")
    add("--plot", metavar="FILE", help="draw the comparison in a .png, .pdf or .svg file")
    add("--force", action="store_true", help="replace the file --plot if it exists")
    add("--seed", type=int, help=SEED)
    add("--device", help=DEVICE)

    _add_filling_options(command(commands.fill))
    forecast = command(commands.forecast)
    about = "the number of rows to forecast after the last of each series"
    forecast.add_argument("--horizon", type=int, required=True, metavar="H", help=about)
    _add_filling_options(forecast)

    add = command(commands.sample).add_argument
    add("model", metavar="DIR", help="a folder written by gpdit train")
    add("-n", type=int, default=100, help="the number of sequences (default: 100)")
    add("--out", required=True, metavar="FILE", help="the .csv or .npy file to write")
    add("--force", action="store_true", help="replace the file --out if it exists")
    add("--seed", type=int, help=SEED)
    add("--device", help=DEVICE)

    add = command(commands.reproduce).add_argument
    add("experiment", nargs="?", help=f"one of {', '.join(EXPERIMENTS)} (default: all)")
    add("--scale", choices=SCALES, default="book", help=SCALE)
    add("--out", default="results", metavar="DIR", help="the folder to write (default: results)")
    add("--device", help=DEVICE)
    return parser


def _add_window_options(parser: argparse.ArgumentParser) -> None:
    _add_table_options(parser, "the rows in a window; an (n, N, d) array or a model has its own")
    about = (
        "take a .npy file as one record of pictures, (T, H, W) or (T, C, H, W); an array of clips, "
        "or a (T, H, W) one in an .npz file, needs no flag"
    )
    parser.add_argument("--maps", action="store_true", help=about)
    about = "let windows hold missing values (default: if under half of them would be whole)"
    parser.add_argument("--gaps", action=argparse.BooleanOptionalAction, help=about)


def _add_bounds(parser: argparse.ArgumentParser) -> None:
    for flag, about in (("--at-least", "the least"), ("--at-most", "the greatest")):
        about += " value that a column can take, to which samples are clipped"
        parser.add_argument(
            flag, type=_bound, action="append", default=[], metavar="NAME=VALUE", help=about
        )


def _add_filling_options(parser: argparse.ArgumentParser) -> None:
    _add_table_options(parser, "the rows the network sees at once (default: 48, 96 to forecast)")
    add = parser.add_argument
    add("--out", required=True, metavar="FILE", help="the .csv file for the values and intervals")
    add("--force", action="store_true", help="replace the files --out and --plot if they exist")
    about = "the probability that an interval holds the true value (default: 0.95)"
    add("--level", type=float, default=0.95, help=about)
    add(
        "--model",
        metavar="DIR",
        help="use the model in this folder, or else save the new one there",
    )
    about = "the training steps (default: up to 1,500); 0 leaves the network out"
    add("--steps", type=int, metavar="K", help=about)
    _add_bounds(parser)
    about = "a channel that is a direction, in degrees, or in radians if it fits in them"
    add("--angle", dest="angles", action="extend", nargs="+", metavar="NAME", help=about)
    add("--json", action="store_true", help="print the report as JSON")
    about = "draw the longest gap, or the first forecast, in a .png, .pdf or .svg file"
    add("--plot", metavar="FILE", help=about)
    add("--seed", type=int, help=SEED)
    add("--device", help=DEVICE)


def _add_table_options(parser: argparse.ArgumentParser, length: str) -> None:
    about = "the table to read: text such as CSV, .xlsx, .parquet or .npy, up to 200 MB"
    parser.add_argument("file", metavar="FILE", help=about)
    group = parser.add_argument_group("reading the table")
    keywords: set[str] = set()

    def add(flag: str, **settings: Any) -> None:
        """A flag whose value goes to `read_table`."""
        keywords.add(group.add_argument(flag, **settings).dest)

    group.add_argument("--length", type=int, metavar="N", help=length)
    about = "the columns to model (default: those that look like measurements)"
    add("--columns", nargs="+", metavar="NAME", help=about)
    about = "the column of times, or one of dates and one of clock times (default: found)"
    add("--time", nargs="+", metavar="NAME", help=about)
    about = "use no column of times, and take the rows in their order"
    add("--no-time", dest="time", action="store_const", const=False, help=about)
    add("--series", nargs="+", metavar="NAME", help="the columns that tell stacked series apart")
    about = "take all the rows as one series"
    add("--no-series", dest="series", action="store_const", const=False, help=about)
    about = "the time between rows, such as '15min', or 'any' if it varies (default: the median)"
    add("--step", help=about)
    about = "a cell that means a missing value, such as '-999'; the flag may be repeated"
    add("--missing", action="append", default=[], metavar="TEXT", help=about)
    about = "the format of the times, such as '%%d/%%m/%%Y %%H:%%M' (default: found)"
    add("--date-format", metavar="FORMAT", help=about)
    about = "the character between cells, or 'tab' or 'space' (default: found)"
    add("--separator", metavar="CHARACTER", help=about)
    add("--decimal", metavar="MARK", help="the decimal mark, '.' or ',' (default: found)")
    about = "the row of column names, counted from 1, or 0 for none (default: found)"
    add("--header-row", type=int, metavar="ROW", help=about)
    add("--encoding", default="utf-8", help="the encoding of a text file (default: utf-8)")
    add("--sheet", metavar="NAME", help="the sheet to read, in a workbook with several")
    about = (
        "treat values over Z robust standard deviations out as missing "
        f"(Z is {OUTLIER_SPREADS:g} if it is left out)"
    )
    group.add_argument(
        "--drop-outliers", nargs="?", type=float, const=OUTLIER_SPREADS, metavar="Z", help=about
    )
    parser.set_defaults(reading=keywords)
