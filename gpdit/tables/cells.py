"""From a text file to named columns of text: the separator, the header and the rows."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from gpdit.tables.messages import counted, listed, option, quoted
from gpdit.tables.numbers import MISSING, is_number

MOST_CELLS, MOST_COLUMNS = 30_000_000, 2_000
FIRST_ROWS = 1000
# A tie goes to the earlier one, because "1,5;2,5" holds two numbers either way.
SEPARATORS = ";\t|,"
TOTALS = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def read_cells(
    path: Path, separator: str | None, header_row: int | None, encoding: str, notes: list[str]
) -> tuple[pd.DataFrame, str]:
    """The cells under the header, indexed by their row in the file, and the separator.

    Blank lines are dropped. A row of empty cells is kept, since it may stand for a lost frame.
    """
    payload = _as_utf8(path, encoding)
    try:
        separator = separator or max(SEPARATORS, key=lambda s: _numbers_found(payload, s))
        # pandas pads a short row without a word, so the cells are counted first.
        widths = pd.Series(np.fromiter(map(len, _rows(payload, separator)), np.int32))
        check_size(len(widths), widths.max())
        cells = pd.read_csv(
            io.BytesIO(payload),
            sep=separator,
            names=range(widths.max()),
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(
            f"The file is not a CSV table ({str(error).strip()}). Look for an unclosed quote."
        ) from error
    cells.index = widths.index = widths.index + 1
    for k in cells:
        cells[k] = cells[k].str.strip()
    filled = cells != ""
    if header_row is None:
        header_row = _find_header(cells, filled)
        if filled.loc[: header_row - 1].any(axis=None):
            notes.append(f"The names are in row {header_row}. What is above it is left out.")
    used = filled.index[filled.any(axis=1) & (filled.index > header_row)]
    if used.empty:
        raise ValueError(f"The table has no rows of data after row {header_row}.")
    last = used[-1]
    if len(used) > 1 and TOTALS.fullmatch(cells.loc[last][filled.loc[last]].iloc[0]):
        notes.append(f"Row {last} holds totals, and is left out.")
        used = used[:-1]
    if header_row and not filled.loc[header_row].any():
        raise ValueError(f"Row {header_row} is empty. Pass another {option('header_row')}.")
    width = np.flatnonzero(filled.loc[header_row])[-1] + 1 if header_row else widths[used[0]]
    ragged = (widths < width) | filled.iloc[:, width:].any(axis=1)
    if ragged[used].any():
        row = ragged[used].idxmax()
        raise ValueError(
            f"Row {row} has {counted(widths[row], 'cell')}, but the table has "
            f"{counted(width, 'column')}. Mend or delete that row. If the table is not split "
            f"at {separator!r} or starts lower, pass {option('separator')} or "
            f"{option('header_row')}."
        )
    names = _names(cells.loc[header_row][:width].tolist() if header_row else [""] * width)
    cells = cells.loc[used[0] : used[-1], : width - 1].set_axis(names, axis=1)
    blank = (widths[cells.index] < 2) & (width > 1)
    if blank.any():
        notes.append(f"Skipped {counted(blank.sum(), 'blank line')}, from row {blank.idxmax()}.")
    return cells[~blank], separator


def check_size(rows: int, columns: int) -> None:
    if rows * int(columns) > MOST_CELLS or columns > MOST_COLUMNS:
        raise ValueError(
            f"The table has {rows:,} rows and {columns:,} columns, but the limits are "
            f"{MOST_CELLS:,} cells and {MOST_COLUMNS:,} columns. Pass a part of it."
        )


def default_name(position: int) -> str:
    return f"column {position + 1}"


def _as_utf8(path: Path, encoding: str) -> bytes:
    remedy = f"Save it as CSV in UTF-8, or pass {option('encoding')}, such as cp1252 or utf-16."
    try:
        text = path.read_text(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise ValueError(f"The encoding {encoding!r} is unknown. {remedy}") from error
    except UnicodeError as error:
        raise ValueError(f"The file is not {encoding} text. {remedy}") from error
    if "\0" in text:
        raise ValueError(f"The file holds NUL characters, which text does not. {remedy}")
    if not text or text.isspace():
        raise ValueError("The file is empty. Pass a table with one frame a row.")
    return unicodedata.normalize("NFC", text).encode()


def _rows(payload: bytes, separator: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(payload), "utf-8")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _numbers_found(payload: bytes, separator: str) -> int:
    rows = islice(_rows(payload, separator), FIRST_ROWS)
    return sum(is_number(cell.strip()) for row in rows for cell in row)


def _find_header(cells: pd.DataFrame, filled: pd.DataFrame) -> int:
    """The first row with a cell over every column of data, which a title does not have."""
    rows = filled[filled.any(axis=1)].head(FIRST_ROWS)
    columns = filled.columns[rows.iloc[len(rows) // 2 :].mean() > 0.5]
    # pandas and R leave the first name blank, above the row numbers.
    covered = rows[columns[1:] if len(columns) > 2 else columns[-1:]].all(axis=1)
    if not covered.any():
        raise ValueError(f"No row names every column. Pass {option('header_row')}.")
    row = int(covered.idxmax())
    for cell in cells.loc[row]:
        if cell and (is_number(cell) or cell in MISSING):
            raise ValueError(
                f"Row {row} should name the columns, but holds {quoted(cell)}. Pass "
                f"{option('header_row', 0)} if no row does, or else the number of that row. "
                f"If the cells are split wrongly, pass {option('separator')}."
            )
    return row


def _names(header: list[str]) -> list[str]:
    # The apostrophe is the one that `write_sequences` puts before a would-be formula.
    names = [re.sub(r"^'(?=[=+\-@])", "", " ".join(name.split())) for name in header]
    index = pd.Index([name or default_name(k) for k, name in enumerate(names)])
    if index.has_duplicates:
        raise ValueError(
            f"The header repeats {listed(index[index.duplicated()].unique())}. Give each column "
            f"its own name, or pass {option('header_row')} if the names are in another row."
        )
    return index.tolist()
