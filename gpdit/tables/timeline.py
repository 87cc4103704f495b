"""Put the rows in order of series and time, and find the step between them."""

from typing import Any

import numpy as np
import pandas as pd

from gpdit.tables.dates import COMPACT, mostly, read_dates
from gpdit.tables.messages import counted, listed, option, quoted
from gpdit.tables.numbers import MISSING
from gpdit.tables.roles import DATE_PARTS

# A clock that goes back an hour each autumn repeats far fewer times than this share.
MOST_REPEATED = 0.01


def read_times(
    cells: pd.DataFrame, numbers: pd.DataFrame, date_format: str | None, notes: list[str]
) -> pd.Series:
    """The time of each row that has one, from the columns of `cells`."""
    first, *rest = cells
    parts = {name.casefold(): numbers[name] for name in cells if name in numbers}
    if rest and len(parts) == len(cells.columns) and {"year"} <= set(parts) <= set(DATE_PARTS):
        dates = pd.DataFrame({"month": 1, "day": 1} | parts).dropna()
        return pd.to_datetime(dates, errors="coerce").dropna()
    is_text = cells[first].dtype == object
    spelt = date_format or rest or (is_text and mostly(COMPACT, cells[first], whole=True))
    if first in numbers and not spelt:
        return numbers[first].dropna()
    text = cells[~cells.isin(MISSING).any(axis=1)].astype(str).astype(object)
    if text.empty:
        raise ValueError(f"No row has a time in {listed(cells)}. Pass another {option('time')}.")
    return read_dates(text[first].str.cat(text[rest], sep=" "), date_format, notes)


def in_order(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """`rows`, which has a series and a time, sorted by both and with no time repeated."""
    repeated = rows.duplicated(keep=False)
    first = repeated.idxmax()
    if repeated.mean() > MOST_REPEATED:
        second = rows.index[(rows == rows.loc[first]).all(axis=1)][1]
        raise ValueError(
            f"Rows {first} and {second} have the same time, and {counted(repeated.sum(), 'row')} "
            f"in all share theirs. If the file holds several series, name the columns that tell "
            f"them apart with {option('series')}. Otherwise remove the repeats, or pass another "
            f"{option('time')} or {option('time', False)}."
        )
    if repeated.any():
        notes.append(
            f"{repeated.sum():,} rows share a time, the first in row {first}, and are left out."
        )
    rows = rows[~repeated].sort_values("series", kind="stable")
    ordered = rows.sort_values(["series", "time"])
    if not ordered.index.equals(rows.index):
        moves = np.diff(rows.index.get_indexer(ordered.index))
        rising = (rows["time"].to_numpy()[1:] > rows["time"].to_numpy()[:-1]).mean()
        if abs(rising - 0.5) > 0.4 and (abs(moves) == 1).mean() < 0.5:
            raise ValueError(
                "The times run through the same period more than once, as those of several series "
                f"do. Name the column that tells them apart with {option('series')}, or sort the "
                "rows if they are one series."
            )
        notes.append("The rows were not in order of time, and have been sorted.")
    return ordered


def find_step(rows: pd.DataFrame, step: str | float | None) -> Any:
    """The time from one row to the next, or None if any will do."""
    steps = rows.groupby("series")["time"].diff().dropna()
    if step == "any" or steps.empty:
        return None
    dated = steps.dtype.kind == "m"
    if step is None:
        found = steps.sort_values().iloc[(len(steps) - 1) // 2]
        return found if dated else float(found)
    try:
        given = pd.Timedelta(step) if dated else float(step)
        # pandas would take a bare number for nanoseconds.
        if given > given * 0 and not (dated and str(step).replace(".", "").isdigit()):
            return given
    except ValueError:
        pass
    raise ValueError(
        f"The step {quoted(step)} does not suit these times. Pass "
        f"{option('step', '15min' if dated else 0.5)} or the like, or {option('step', 'any')}."
    )
