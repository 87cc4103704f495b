import csv

import numpy as np
import pytest
import torch

from gpdit.tables import Table, read_table, write_sequences

DAY = np.timedelta64(1, "D")


def make_table(days_by_series, lost=()):
    """Each frame holds its day and its series, so a window shows where it came from."""
    rows = [(day, k) for k, days in enumerate(days_by_series) for day in days]
    values = torch.tensor(rows, dtype=torch.float64)
    values[list(lost), 0] = np.nan
    days, series = np.array(rows).T
    return Table(("day", "series"), values, np.datetime64("2013-01-01") + days * DAY, series, DAY)


def frames(windows):
    return set(map(tuple, windows.flatten(0, 1).tolist()))


# The second series takes up on the day after the first ends.
TABLE = make_table([range(10, 20), [*range(20, 25), *range(26, 32)], range(9)], lost=[24])


def test_windows_cross_nothing_and_are_in_order_of_their_starts():
    assert TABLE.windows(4)[:, 0].tolist() == [[4, 2], [10, 0], [14, 0], [20, 1], [26, 1]]
    windows = TABLE.windows(5, stride=1)
    assert windows[:, 0, 0].tolist() == [4, *range(10, 16), 20, 26, 27]
    assert (windows.diff(dim=1) == torch.tensor([1, 0])).all()
    assert TABLE.windows(5, stride=3)[:, 0, 0].tolist() == [4, 10, 13, 20, 26]


def test_too_few_rows_and_too_many_windows():
    with pytest.raises(ValueError, match=r"Too few rows.*has 10\..*1 in 'day'.*1 gap.*--length"):
        TABLE.windows(11)
    with pytest.raises(ValueError, match="Pass a longer stride"):
        make_table([range(20_000)]).windows(10_000, stride=1)


def test_a_split_cuts_every_series_at_one_time():
    table = make_table([range(20), range(10, 30)])
    for at in ("2013-01-16", "2013-01-15T19:00-05:00", 0.5):
        earlier, later = table.split(at)
        assert earlier.values[:, 0].tolist() == [*range(15), *range(10, 15)]
        assert later.values[:, 0].tolist() == [*range(15, 20), *range(15, 30)]
    for at, message in [("2014-01-01", "one side empty"), ("01/02/2013", "not a date"), (1, "1")]:
        with pytest.raises(ValueError, match=message):
            table.split(at)


def test_held_out_windows_come_after_all_training_in_every_series():
    seen, held_out = make_table([range(100), range(3, 103)]).training_windows(10)
    assert held_out[:, 0].tolist() == [[90, 0], [93, 1]]
    assert seen[..., 0].max() == 89
    assert len(seen) == 81 + 78


def test_short_series_are_held_out_whole():
    seen, held_out = make_table([range(8)] * 20).training_windows(8)
    assert held_out[:, 0, 1].tolist() == [18, 19]
    assert len(seen) == 18
    assert not frames(seen) & frames(held_out)


def test_outliers_become_gaps_only_when_asked(tmp_path):
    values = np.random.default_rng(0).normal(10, 5, (200, 2))
    values[50, 1], values[90, 0] = 1048, 35
    np.save(tmp_path / "wind.npy", values)
    table = read_table(tmp_path / "wind.npy")
    clean = table.without_outliers()
    assert np.array_equal(table.values, values)
    assert clean.values.isnan().nonzero().tolist() == [[50, 1]]
    assert "1 outlier in 'column 2', as far out as 1048" in clean.notes[-1]
    assert table.without_outliers(4).values[90, 0].isnan()


def test_written_names_stay_text_and_everything_reads_back(tmp_path):
    names = ("=1+1", "+a", "-b", "@c", "d;=2", "frame", "°C")
    data = np.random.default_rng(0).normal(size=(3, 5, 7))
    write_sequences(tmp_path / "out.csv", data, names)
    text = (tmp_path / "out.csv").read_text("utf-8")
    header = next(csv.reader(text.splitlines()))
    assert header == ["sequence", "_frame", "'=1+1", "'+a", "'-b", "'@c", "d;=2", "frame", "°C"]
    assert '"d;=2"' in text
    table = read_table(tmp_path / "out.csv", series="sequence")
    assert table.names == names
    assert np.array_equal(table.windows(5), data)
