"""Times as loggers and weather services write them, and columns that only look like times."""

import numpy as np
import pandas as pd
import pytest

from gpdit.tables import read_table

pytestmark = pytest.mark.usefixtures("either_string_engine")

LEVEL = np.random.default_rng(2).normal(50, 9, 96).round(1)
HOURS = pd.date_range("2019-12-29 01:00", periods=96, freq="h")
MONTHS = pd.date_range("1897-01-01", periods=96, freq="MS")


def csv(**columns):
    return pd.DataFrame(columns | {"level": LEVEL}).to_csv(index=False)


def ending_at_24(form):
    """`HOURS`, with each midnight written as the end of the day before."""
    starts = HOURS - pd.Timedelta(hours=1)
    return [start.strftime(form).replace("HH", f"{start.hour + 1:02}") for start in starts]


TO_24 = [
    "%Y-%m-%d HH:00",
    "%Y-%m-%dTHH:00:00.000Z",
    "%Y-%m-%d HH:00:00+00:00",
    "%d.%m.%Y HH:00",
    "%m/%d/%Y HH:00:00",
    "%B %d, %Y HH:00",
    "%Y%m%dHH",
    "%Y%m%d HH",
    "%Y%m%dTHH00",
    "%Y%m%dHH00",
    "%Y%m%dHH0000",
]
HOURLY = {form: {"when": ending_at_24(form)} for form in TO_24} | {
    "date and clock": {"date": ending_at_24("%d/%m/%Y"), "time": ending_at_24("HH:00")},
    "date and hour": {"YYYYMMDD": ending_at_24("%Y%m%d"), "HH": np.arange(96) % 24 + 1},
    "date and HHMM": {"date": HOURS.strftime("%Y-%m-%d"), "time": HOURS.hour * 100},
    "YYYYMMDDHH": {"MESS_DATUM": HOURS.strftime("%Y%m%d%H")},
    "YYYYMMDDHH with a point": {"stamp": HOURS.strftime("%Y%m%d%H.0")},
    "no clock at midnight": {"when": HOURS.strftime("%d/%m/%Y %H:%M").str.removesuffix(" 00:00")},
    "YYYYMMDDHH as numbers": {"stamp": HOURS.strftime("%Y%m%d%H").astype(int)},
}


@pytest.mark.parametrize("columns", HOURLY.values(), ids=HOURLY)
def test_hours_are_read_with_no_gap(read, columns):
    for table in (read(csv(**columns)), read_table(pd.DataFrame(columns | {"level": LEVEL}))):
        assert np.array_equal(table.times, HOURS)
        assert table.windows(96).flatten().tolist() == LEVEL.tolist()


def test_24_is_midnight_under_a_given_format_and_only_on_the_hour(read):
    content = csv(when=ending_at_24("%d/%m/%y HH:00"))
    assert np.array_equal(read(content, date_format="%d/%m/%y %H:%M").times, HOURS)
    with pytest.raises(ValueError, match="Row 25 has '2019-12-29 24:30'"):
        read(csv(when=ending_at_24("%Y-%m-%d HH:30")))


def test_months_without_a_mark(read):
    table = read(csv(period=MONTHS.strftime("%Y%m")))
    assert np.array_equal(table.times, MONTHS)
    assert len(table.windows(96)) == 1
    in_two = csv(m=MONTHS.strftime("%b"), y=MONTHS.year)
    assert np.array_equal(read(in_two, time=["m", "y"]).times, MONTHS)


def test_numbers_that_resemble_months_are_not_dates(read):
    beside_dates = csv(when=HOURS, period=HOURS.strftime("%Y%m"))
    assert np.array_equal(read(beside_dates, series=False).times, HOURS)
    assert read(csv(n=200_100 + np.arange(96))).times[0] == 200_100
    pascals = np.random.default_rng(0).integers(200_101, 200_113, 96)
    assert read(csv(pressure=pascals)).names == ("pressure", "level")


@pytest.mark.parametrize("form", ["%y%m%d", "%Y%j"])
def test_other_compact_dates_name_the_option(read, form):
    days = pd.date_range("2018-11-20", periods=96)
    content = csv(date=days.strftime(form))
    assert "--date-format" in str(read(content))
    assert np.array_equal(read(content, date_format=form).times, days)


def test_a_spreadsheets_days_are_told_to_be_plain_numbers(read):
    table = read(csv(date=44_000 + np.arange(96) / 24))
    assert len(table.windows(96)) == 1
    assert "read as plain numbers" in str(table)


@pytest.mark.parametrize(
    ("zone", "day", "step", "repeats"),
    [
        ("Europe/Berlin", "2021-10-31", "1h", 2),
        ("America/Chicago", "2021-11-07", "15min", 8),
        ("Australia/Sydney", "2022-04-03", "5min", 24),
    ],
)
def test_the_hour_that_autumn_repeats_is_a_gap(read, zone, day, step, repeats):
    local = pd.date_range(day, periods=96, freq=step, tz=zone)
    wall = local.tz_localize(None)
    table = read(csv(when=wall))
    assert len(table) == 96 - repeats
    assert table.values[:, 0].tolist() == LEVEL[~wall.duplicated(keep=False)].tolist()
    assert f"The clocks seem to go back on {day}" in str(table)
    assert "1 gap" in str(table)
    assert len(read(csv(when=local)).windows(96)) == 1


def test_the_clocks_go_back_in_every_series(read):
    wall = pd.date_range("2021-10-30", periods=48, freq="h", tz="Europe/Oslo").tz_localize(None)
    content = csv(when=np.tile(wall, 2), room=np.repeat(["a", "b"], 48))
    assert len(read(content, series="room")) == 92
    with pytest.raises(ValueError, match=r"have the same time.*--series"):
        read(content, series=False)


@pytest.mark.parametrize("twice", ["2021-10-31 14:00", "2021-07-04 02:00"])
def test_other_repeats_are_not_blamed_on_the_clocks(read, twice):
    hours = pd.date_range(end=twice, periods=95, freq="h")
    with pytest.raises(ValueError, match="Rows 96 and 97 have the same time"):
        read(csv(when=hours.append(hours[-1:])))


def rising(start, least, most):
    return start + np.random.default_rng(3).integers(least, most, 96).cumsum()


@pytest.mark.parametrize(
    ("name", "values"),
    [("kwh", rising(7000, 1, 40)), ("x", rising(0, 5, 15)), ("gas_meter", rising(9, 98, 103))],
)
def test_a_meter_is_not_the_time(read, name, values):
    table = read(csv(**{name: values}))
    assert table.windows(96).flatten().tolist() == LEVEL.tolist()
    assert f"Left out as a running total: '{name}'." in table.notes
    assert f"--time {name}" in str(table)
    assert read(csv(**{name: values}), columns=name).values[:, 0].tolist() == values.tolist()
    assert np.array_equal(read(csv(**{name: values, "k": range(96)})).times, range(96))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("ts", rising(0, 1, 40)),
        ("x", rising(1_600_000_000, 1, 40)),
        ("x", rising(0, 58, 63)),
        ("x", np.delete(np.arange(128), np.s_[::4])),
    ],
)
def test_uneven_times_are_still_times(read, name, values):
    assert np.array_equal(read(csv(**{name: values})).times, values)
