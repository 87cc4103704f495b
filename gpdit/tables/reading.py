"""Read a table as people save it, or say which option would settle a doubt (docs/tables.md)."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import torch

from gpdit.inputs import count, one_of
from gpdit.tables import roles
from gpdit.tables.cells import check_size, default_name, read_cells
from gpdit.tables.messages import counted, listed, option, quoted
from gpdit.tables.numbers import SPELLINGS, read_numbers
from gpdit.tables.table import Table
from gpdit.tables.timeline import find_step, in_order, read_times

MOST_BYTES = 200_000_000
Names = str | Sequence[str]


def read_table(
    path: str | os.PathLike[str],
    *,
    columns: Names | None = None,
    time: Names | Literal[False] | None = None,
    series: Names | Literal[False] | None = None,
    step: str | float | None = None,
    missing: Names = (),
    date_format: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    encoding: str = "utf-8",
) -> Table:
    """Read a CSV or ``.npy`` file of up to 200 MB, with one frame a row and one channel a column.

    What the file makes plain is assumed, and listed in ``table.notes``. What it leaves in doubt
    raises a ValueError that names the keyword to pass.

    Args:
        path: The file. An array is ``(rows, d)``, or ``(n, N, d)`` for n separate series.
        columns: The channels. None takes the numbers that are not constants, counts or dates.
        time: The column of times, or several, such as a date and a clock time. None looks for
            it, and False takes the rows as they come.
        series: The column or columns that tell stacked series apart. False says that there is
            one series, and None stops if there may be more.
        step: The time from one row to the next, such as ``"1h"``. None takes the median, and
            ``"any"`` sees no gap in uneven times.
        missing: More spellings of a missing value, such as ``["-999", "error"]``.
        date_format: As for ``strptime``, such as ``"%d/%m/%Y"``.
        separator: The character between cells. None tries ``;``, a tab, ``|`` and ``,``.
        decimal: The decimal mark, ``"."`` or ``","``. The other may then set off thousands.
        header_row: The row with the names, counted from 1, or 0 if there is none.
        encoding: That of the text, such as ``"cp1252"``.
    """
    path = _readable(path)
    missing = [str(code) for code in np.atleast_1d(missing)]
    notes: list[str] = []
    faults: dict[str, str] = {}
    if path.suffix.lower() == ".npy":
        cells, length = _read_array(path, missing)
        numbers = cells
    else:
        separator = "\t" if separator in ("tab", r"\t") else separator
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise ValueError(f"{option('separator', separator)} must be one character, or 'tab'.")
        header_row = None if header_row is None else count("header_row", header_row, least=0)
        decimal = None if decimal is None else one_of("decimal", decimal, SPELLINGS)
        cells, separator = read_cells(path, separator, header_row, encoding, notes)
        numbers, faults = read_numbers(cells, separator, decimal, missing, notes)
        length = None

    names = list(cells)
    channels = [] if columns is None else roles.resolve("columns", columns, names)
    series_names = roles.resolve("series", series, names) if series else []
    time_names = roles.resolve("time", time, names) if time else []
    if length is None:
        labels = _labels(cells, series_names)
    elif series_names or time_names:
        raise ValueError("An (n, N, d) array is already in series and in order. Name neither.")
    else:
        labels, time, series = pd.Series(np.arange(len(cells)) // length, cells.index), False, False
    codes = pd.Series(pd.factorize(labels)[0], cells.index)
    if time is None:
        time_names = roles.find_time(cells.drop(columns=channels + series_names), numbers, codes)
    others = [name for name in names if name not in channels + series_names + time_names]
    if series is None:
        _refuse_to_join(cells, roles.find_identifiers(cells[others], numbers, bool(time_names)))
    elif series and (finer := roles.find_subdivisions(cells[others], numbers, codes)):
        raise ValueError(
            f"{listed(finer)} cuts the series in {listed(series_names)} further. Pass "
            f"{option('series', ','.join(series_names + finer))}."
        )
    channels = channels or _choose_channels(others, numbers, codes, notes)
    for name in [*channels, *time_names]:
        if name in faults and not (name in time_names and date_format):
            raise ValueError(faults[name])
    for name in channels:
        _check_channel(name, cells, numbers)

    rows = pd.DataFrame({"series": codes})
    if time_names:
        rows["time"] = read_times(cells[time_names], numbers, date_format, notes)
        timeless = rows["time"].isna()
        if lost := numbers.loc[timeless, channels].notna().any(axis=1).sum():
            notes.append(f"Left out for want of a time: {counted(lost, 'row')}.")
        rows = in_order(rows[~timeless], notes)
        spacing = find_step(rows, step)
        apart = "at any spacing" if spacing is None else f"in steps of {_spoken(spacing)}"
        notes.append(f"The time is in {listed(time_names)}, {apart}.")
    else:
        if step not in (None, "any") or date_format:
            raise ValueError(f"A step or a date format needs times. Pass {option('time')}.")
        rows, spacing = rows.sort_values("series", kind="stable"), None
        rows["time"] = np.arange(len(rows))
        if length is None:
            notes.append("With no time column, the rows are taken to be evenly spaced.")
    if series_names:
        found = labels[rows.index].unique()
        notes.append(f"There are {len(found):,} series in {listed(series_names)}: {listed(found)}.")
    table = Table(
        names=tuple(channels),
        values=torch.tensor(np.ascontiguousarray(numbers.loc[rows.index, channels])),
        times=rows["time"].to_numpy(),
        series=labels[rows.index].to_numpy(),
        step=spacing,
        sequence_length=length,
    )
    return replace(table, notes=(*notes, *table.describe_gaps()))


def _readable(file: str | os.PathLike[str]) -> Path:
    if not isinstance(file, str | os.PathLike):
        raise TypeError(
            f"path is a {type(file).__name__}. Pass the name of a CSV or .npy file, such as one "
            "that a DataFrame's to_csv has written."
        )
    path = Path(file).expanduser()
    if not path.is_file():
        raise ValueError(f"There is no file at {str(path)!r}. Pass a CSV or .npy file.")
    if (size := path.stat().st_size) > MOST_BYTES:
        raise ValueError(
            f"{str(path)!r} has {size:,} bytes, but the limit is {MOST_BYTES // 10**6} MB. "
            "Pass a file with fewer rows or columns."
        )
    return path


def _read_array(path: Path, missing: list[str]) -> tuple[pd.DataFrame, int | None]:
    """The frames, and N if the array is ``(n, N, d)``."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise ValueError(
            f"{str(path)!r} is not a whole array of numbers. Write one with numpy.save; pickled "
            "objects are not read."
        ) from error
    if array.dtype.kind not in "biuf" or not 1 <= array.ndim <= 3 or not array.size:
        raise ValueError(
            f"The array holds {array.dtype} in the shape {array.shape}. Pass real numbers, as "
            "(rows, d) or (n, N, d)."
        )
    frames = array.reshape(-1, array.shape[-1] if array.ndim > 1 else 1)
    check_size(*frames.shape)
    cells = pd.DataFrame(frames.astype(float), range(1, len(frames) + 1))
    cells = cells.mask(cells.isin(pd.to_numeric(missing, errors="coerce")))
    return cells.rename(columns=default_name), array.shape[1] if array.ndim == 3 else None


def _labels(cells: pd.DataFrame, names: list[str]) -> pd.Series:
    """The series of each row. An empty row belongs to the series above it."""
    if not names:
        return pd.Series("", cells.index, dtype=object)
    blank = cells.isna() | (cells == "")
    nameless = blank[names].any(axis=1) & ~blank.all(axis=1)
    if nameless.any():
        raise ValueError(
            f"Row {nameless.idxmax()} has nothing in {listed(names)}. Name the series in every row."
        )
    text = cells[names].astype(str).astype(object)
    labels = text[names[0]].str.cat(text[names[1:]], sep=", ")
    above = np.maximum.accumulate(np.where(blank.all(axis=1), 0, np.arange(len(cells))))
    return labels.iloc[above].set_axis(cells.index)


def _refuse_to_join(cells: pd.DataFrame, identifiers: list[str]) -> None:
    if identifiers:
        name = identifiers[0]
        raise ValueError(
            f"The file may hold several series: {quoted(name)} has the values "
            f"{listed(cells[name].unique())}. Pass {option('series', name)}, or "
            f"{option('series', False)} if the rows are one series."
        )


def _choose_channels(
    names: list[str], numbers: pd.DataFrame, series: pd.Series, notes: list[str]
) -> list[str]:
    reasons = {name: roles.why_not_a_channel(name, numbers, series) for name in names}
    left_out = [
        f"Left out as {reason}: {listed(name for name in names if reasons[name] == reason)}."
        for reason in dict.fromkeys(filter(None, reasons.values()))
    ]
    if all(reasons.values()):
        raise ValueError(
            " ".join(["No column looks like a channel.", *left_out])
            + f" Name the channels with {option('columns')}, or pass more rows."
        )
    notes += left_out
    return [name for name in names if not reasons[name]]


def _check_channel(name: str, cells: pd.DataFrame, numbers: pd.DataFrame) -> None:
    remedy = f"Leave it out of {option('columns')}."
    if name not in numbers:
        example = next(cell for cell in cells[name] if cell)
        raise ValueError(f"{quoted(name)} is mostly text, such as {quoted(example)}. {remedy}")
    if (infinite := np.isinf(numbers[name])).any():
        row = infinite.idxmax()
        raise ValueError(
            f"Row {row} has an infinite value in {quoted(name)}. Mend that row, or make it a gap "
            f"with {option('missing', str(cells[name][row]))}."
        )
    if not roles.varies(numbers[name]):
        fault = "constant" if numbers[name].count() else "empty"
        raise ValueError(f"{quoted(name)} is {fault}, so there is nothing to model. {remedy}")


def _spoken(step: pd.Timedelta | float) -> str:
    if isinstance(step, float):
        return f"{step:.6g}"
    return str(step.to_pytimedelta()).removesuffix(", 0:00:00")
