"""A file as people save it gives the clean file's numbers, or a message that names the option."""

import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pytest

from gpdit.tables import read_table

VALUES = np.random.default_rng(0).normal([5, 1500], [10, 400], (48, 2)).round(2)
TIMES = [datetime(2013, 1, 12) + timedelta(hours=k) for k in range(48)]


def lines(form="%Y-%m-%d %H:%M:%S", times=TIMES, header="when,temp,load"):
    return [header] + [f"{t:{form}},{a},{b}" for t, (a, b) in zip(times, VALUES, strict=True)]


def stacked(labels, header="unit"):
    rows = (f"{label},{a},{b}" for label, (a, b) in zip(labels, VALUES, strict=True))
    return [f"{header},temp,load", *rows]


def changed(row, text):
    return [*lines()[: row - 1], text, *lines()[row:]]


CLEAN = "\n".join(lines()) + "\n"
UNTIMED = [line.partition(",")[2] for line in lines()]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
GROUPED = [f'{t},{a},"{b:,}"' for t, (a, b) in zip(TIMES, VALUES, strict=True)]


SAME = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "decimal commas": GERMAN,
    "quoted decimal commas": ['"' + line.replace(";", '","') + '"' for line in GERMAN.splitlines()],
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n "),
    "thousands": ["when,temp,load", *GROUPED],
    "empty rows": ["", *lines()[:9], "", ",,", "  ", *lines()[9:], ",,", ""],
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "title": "Readings, 2013\nExported by: me\n\n" + CLEAN,
    "padded title": "Readings;;\n;;\n" + GERMAN,
    "totals": CLEAN + "Total,1,2\n",
    "row numbers": [f"{k or ''},{line}" for k, line in enumerate(lines())],
    "newest first": lines()[:1] + lines()[:0:-1],
    "shuffled": lines()[:1] + np.random.default_rng(0).permutation(lines()[1:]).tolist(),
    "day first": lines("%d/%m/%Y %H:%M"),
    "month first": lines("%m/%d/%Y %I:%M %p"),
    "dots": lines("%d.%m.%Y %H:%M:%S"),
    "month names": lines("%d %b %Y %H:%M"),
    "compact": lines("%Y%m%d%H%M"),
    "date and clock": lines("%H:%M,%Y/%m/%d", header="clock,date,temp,load"),
    "parts of dates": lines("%Y,%m,%d,%H", header="Year,Month,Day,Hour,temp,load"),
    "time zone": lines("%Y-%m-%dT%H:%M-05:00", [t - timedelta(hours=5) for t in TIMES]),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_other_spellings_give_the_clean_table(read, content):
    table = read(content)
    assert table.names == ("temp", "load")
    assert np.array_equal(table.times, np.array(TIMES, "datetime64[s]"))
    assert np.array_equal(table.windows(12), VALUES.reshape(4, 12, 2))


EARLY = [t - timedelta(days=10) for t in TIMES]
SETTLED = {
    "day or month": (lines("%d/%m/%Y %H:%M", EARLY), {"date_format": "%d/%m/%Y %H:%M"}),
    "short years": (lines("%d/%m/%y %H:%M"), {"date_format": "%d/%m/%y %H:%M"}),
    "no header": (lines()[1:], {"header_row": 0}),
    "numbers for names": (lines(header="when,1,2"), {"header_row": 1}),
    "a title as wide as the table": ("Site,Newark,airport\n" + CLEAN, {"header_row": 2}),
    "Windows text": (CLEAN.replace("temp", "°C").encode("cp1252"), {"encoding": "cp1252"}),
    "UTF-16": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    "two dates": (lines("%c,%Y-%m-%d %H:%M", header="a,b,temp,load"), {"time": "b"}),
    "a change of state": (stacked(["on"] * 20 + ["off"] * 28), {"series": False}),
}


@pytest.mark.parametrize(("content", "options"), SETTLED.values(), ids=SETTLED)
def test_a_doubt_names_the_option_that_settles_it(read, content, options):
    (keyword,) = options
    with pytest.raises(ValueError, match=f"{keyword}=.*--{keyword.replace('_', '-')}"):
        read(content)
    assert np.array_equal(read(content, **options).windows(48)[0], VALUES)


def test_a_mark_before_three_digits_is_not_guessed(read):
    for content in ("x;y\n1,234;7\n5,678;3\n", 'x,y\n"1,234",7\n"5,678",3\n'):
        with pytest.raises(ValueError, match=r"Row 2 has '1,234' in 'x'.*--decimal"):
            read(content)
        assert read(content, decimal=",").values[:, 0].tolist() == [1.234, 5.678]
        assert read(content, decimal=".").values[:, 0].tolist() == [1234, 5678]
    assert read("x;y\n1.234;0,5\n5.678;3\n").values[:, 0].tolist() == [1234, 5678]
    assert read("x,y\n1.234,7\n5.678,3\n").values[:, 0].tolist() == [1.234, 5.678]
    with pytest.raises(ValueError, match="'2,070' in 'x', whose mark may set off"):
        read("x;y\n2,070;0,5\n834;3\n")


FAULTS = {
    "Row 9 has 'calm' in 'temp'.*--missing calm": changed(9, f"{TIMES[7]},calm,1"),
    "Row 9 has 'inf' in 'load'": changed(9, f"{TIMES[7]},1,inf"),
    "Row 9 has an infinite value in 'load'": changed(9, f"{TIMES[7]},1,1e999"),
    "Row 9 has '1,5' in 'temp', whose decimal mark is '.'": changed(9, f'{TIMES[7]},"1,5",1'),
    "Row 9 has 2 cells, but the table has 3": changed(9, f"{TIMES[7]},1"),
    "Row 2 has 4 cells, but the table has 3": changed(2, f"{TIMES[0]},1,5,2"),
    "Row 9 has 'noon' for its time": changed(9, "noon,1,2"),
    "row 9 has a time zone": changed(9, f"{TIMES[7]}Z,1,2"),
    "Rows 2 and 50 have the same time.*--series": lines() + lines()[1:],
    "same period more than once.*--series": lines() + lines("%Y-%m-%d %H:30:00")[1:],
    "unclosed quote": changed(9, f'{TIMES[7]},"1,2'),
    "repeats 'temp'": lines(header="when,temp,temp"),
    "no rows of data": lines()[:1],
    "is empty": "\n",
    "NUL": CLEAN.encode("utf-16-le"),
    "Left out as constant: 'x'": ["x", "1", "1", "1"],
}


@pytest.mark.parametrize(("message", "content"), FAULTS.items(), ids=FAULTS)
def test_a_fault_is_named(read, message, content):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["temp", "wind"]}, "'wind', but the columns are 'when', 'temp', 'load'"),
        ({"columns": "temp,temp"}, "only once"),
        ({"columns": ["when"]}, "'when' is mostly text"),
        ({"step": 60}, "step '60' does not suit"),
        ({"step": "1h", "time": False}, "needs times"),
        ({"date_format": "%Q"}, "not a format"),
        ({"separator": ";;"}, "one character"),
        ({"header_row": 99}, "no rows of data after row 99"),
        ({"encoding": "klingon"}, "unknown"),
    ],
)
def test_a_wrong_option_is_named(read, options, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN, **options)


@pytest.mark.parametrize(
    "labels",
    [
        np.repeat(["EWR", "NA", "LGA"], 16),
        np.repeat([725, 744, 13], 16),
        np.repeat([1, 2, 3], 16),
        np.tile([1, 2, 3], 16),
        np.random.default_rng(0).permutation(np.repeat(["a", "b", "c"], 16)),
    ],
)
def test_series_are_never_joined(read, labels):
    with pytest.raises(ValueError, match=r"several series.*--series unit"):
        read(stacked(labels))
    expected = [VALUES[labels == label][:10] for label in dict.fromkeys(labels)]
    assert np.array_equal(read(stacked(labels), series="unit").windows(10), expected)


def test_series_are_seen_when_their_times_never_clash(read):
    one_after_another = [f"{line},{(k - 1) // 24 + 70}" for k, line in enumerate(lines())][1:]
    high = np.random.default_rng(0).random(48) < 0.5
    in_any_order = [
        f"{TIMES[k]},{VALUES[k, 0] + 200 * h},{VALUES[k, 1]},{h}" for k, h in enumerate(high)
    ]
    for rows in (one_after_another, in_any_order):
        with pytest.raises(ValueError, match="--series unit"):
            read(["when,temp,load,unit", *rows])
    unrelated = [f"{line},{h}" for line, h in zip(lines()[1:], high, strict=True)]
    assert len(read(["when,temp,load,unit", *unrelated]).windows(48)) == 1


def test_trials_within_a_subject_are_series(read):
    content = stacked([f"{k // 24},{k // 12 % 2}" for k in range(48)], "subject,trial")
    with pytest.raises(ValueError, match="--series subject,trial"):
        read(content, series="subject")
    table = read(content, series="subject,trial")
    assert np.array_equal(table.windows(8), VALUES.reshape(4, 12, 2)[:, :8])


def test_what_is_not_a_measurement_is_left_out_and_named(read):
    rows = [f"{k},2013,{k // 4 + 1},7,{line}" for k, line in enumerate(UNTIMED[1:])]
    content = ["n,version,week,depth,temp,load", *rows]
    table = read(content)
    assert table.names == ("temp", "load")
    assert all(f"'{name}'" in str(table) for name in ("n", "version", "week", "depth"))
    assert read(content, columns=["LOAD", "week"]).names == ("load", "week")
    with pytest.raises(ValueError, match=r"'depth' is constant.*--columns"):
        read(content, columns=["temp", "depth"])


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (changed(12, f"{TIMES[10]},NA,1"), "1 in 'temp'"),
        (changed(12, f"{TIMES[10]},1,"), "1 in 'load'"),
        (changed(12, f"{TIMES[10]},-999.0,calm"), "1 in 'temp', 1 in 'load'"),
        (changed(12, ""), "1 gap"),
        (changed(12, ",1,2"), "want of a time: 1 row"),
        ([*UNTIMED[:11], ",", *UNTIMED[12:]], "1 in 'temp', 1 in 'load'"),
    ],
)
def test_a_lost_row_is_a_gap_that_is_told(read, content, note):
    table = read(content, missing=["calm", "-999"])
    assert np.array_equal(table.windows(8), [VALUES[k : k + 8] for k in (0, 11, 19, 27, 35)])
    assert note in str(table)


def test_a_loggers_jitter_is_neither_a_channel_nor_a_gap(read):
    seconds = 1_357_000_000 + 60 * np.arange(48) + np.random.default_rng(0).integers(0, 4, 48)
    assert np.array_equal(read(stacked(seconds, "ts")).windows(48)[0], VALUES)


def test_a_blank_line_in_a_single_column_is_a_gap(read):
    assert read("x\n4\n1\n9\n\n2\n7\n").windows(2).flatten().tolist() == [4, 1, 2, 7]


def test_an_hour_that_the_clocks_repeat_is_a_gap(read):
    hours = [*range(150), *range(149, 300)]
    rows = [f"{TIMES[0] + timedelta(hours=hour)},{k * k % 97}" for k, hour in enumerate(hours)]
    table = read(["when,x", *rows])
    assert table.starts(149).tolist() == [0, 149]
    assert "2 rows share a time" in str(table)


def test_months_are_even_and_weekends_are_gaps_unless_waived(read):
    months = [datetime(2013 + k // 12, k % 12 + 1, 1) for k in range(48)]
    for form in ("%Y-%m", "%m/%Y", "%b %Y"):
        table = read(lines(form, months))
        assert (table.times[-1], len(table.windows(48))) == (np.datetime64("2016-12"), 1)
    weekdays = lines("%Y-%m-%d", np.busday_offset("2013-01-07", range(48)).tolist())
    with pytest.raises(ValueError, match=r"longest unbroken stretch has 5.*--step any"):
        read(weekdays).windows(6)
    assert len(read(weekdays, step="any").windows(48)) == 1
    assert len(read(weekdays, step="3D").windows(2)) == 9


def test_arrays(tmp_path):
    path = tmp_path / "data.npy"
    np.save(path, np.where(np.arange(48)[:, None] == 2, np.nan, VALUES))
    assert np.array_equal(read_table(path).windows(45)[0], VALUES[3:])
    np.save(path, np.asfortranarray(VALUES.reshape(4, 12, 2)))
    assert np.array_equal(read_table(path).windows(8), VALUES.reshape(4, 12, 2)[:, :8])
    for array, message in [([{}], "pickled"), ([1j], "real numbers"), ([1, np.inf, 0], "infinite")]:
        np.save(path, np.array(array))
        with pytest.raises(ValueError, match=message):
            read_table(path)


def test_size_limits(read, tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(200_000_001)
    with pytest.raises(ValueError, match="limit is 200 MB"):
        read_table(tmp_path / "large.csv")
    with pytest.raises(ValueError, match="30,000,000 cells"):
        read("1,2\n" * 20_000 + "," * 1900)


MEASURE = """
import re, sys, pathlib, gpdit.tables
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
before = peak()
table = gpdit.tables.read_table(sys.argv[1])
print(len(table.windows(32)), len(table.training_windows(32)[1]), 1024 * (peak() - before))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_million_rows_take_memory_in_proportion(tmp_path):
    path, values = tmp_path / "long.csv", np.random.default_rng(0).normal(size=10**6).tolist()
    path.write_text("t,x\n" + "".join(f"{k},{value}\n" for k, value in enumerate(values)))
    run = subprocess.run([sys.executable, "-c", MEASURE, path], capture_output=True, check=True)
    windows, held_out, memory = map(int, run.stdout.split())
    assert (windows, held_out) == (10**6 // 32, 1000)
    assert memory < 20 * path.stat().st_size


def test_a_table_in_memory_is_refused_with_a_remedy():
    with pytest.raises(TypeError, match=r"path is a ndarray\. Pass the name of a CSV"):
        read_table(VALUES)
