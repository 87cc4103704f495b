import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpdit
from gpdit.cli import main
from gpdit.data import weather_path
from gpdit.process import standard_process

SHIFT, SCALE = np.array([1000, -3]), np.array([50, 0.01])
DATA = standard_process(8, 2).sample(100, seed=0).numpy() * SCALE + SHIFT
TRAIN = "train table.csv --length 8 --out model --steps 5 --seed 0"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    hours = pd.date_range("2013-01-01", periods=800, freq="h", name="when")
    pd.DataFrame(DATA.reshape(-1, 2), hours, ["=hPa", "°C"]).to_csv("table.csv")
    Path("weather.csv").symlink_to(weather_path())

    def run(command, status=0):
        assert main(command.split()) == status
        return capsys.readouterr()

    return run


def test_samples_come_back_with_the_tables_names_and_units(run):
    run(f"{TRAIN} --window 3 --depth 1")
    options = gpdit.load("model").network.options
    assert (options["window"], options["depth"]) == (3, 1)
    run("sample model -n 60 --out new/samples.csv --seed 0")
    run("sample model -n 60 --out samples.npy --seed 0")
    samples = pd.read_csv("new/samples.csv", index_col=["sequence", "frame"])
    assert list(samples) == ["'=hPa", "°C"]
    assert samples.index[-1] == (59, 7)
    assert abs((samples.mean() - SHIFT) / SCALE).max() < 0.5
    assert np.allclose(samples.std(), DATA.std(axis=(0, 1)), rtol=0.4, atol=0)
    assert np.allclose(samples, np.load("samples.npy").reshape(-1, 2), rtol=1e-12)
    assert np.array_equal(np.load("samples.npy"), gpdit.load("model").sample(60, 0, denoise=True))


def test_training_ends_with_the_summary_that_compare_gives(run):
    trained = run(TRAIN).out
    report = run("compare model table.csv --seed 0 --plot new/report.png").out
    moments, classified = re.subn(r"(?m)^classifier .*\n", "", report)
    assert classified == 1 and trained.split("\n\n", 1)[1] in moments
    assert "autocorrelation" in trained and "=hPa" in report
    assert Path("new/report.png").read_bytes().startswith(b"\x89PNG")
    content = json.loads(run("compare model table.csv --json -n 50").out)
    assert (content["names"], content["samples"]["sequences"]) == (["=hPa", "°C"], 50)
    assert "Leave --length out" in run("compare model table.csv --length 9", 2).err
    assert "the model 2" in run("compare model table.csv --columns °C", 2).err
    assert ".png" in run("compare model table.csv --plot report.doc", 2).err


def test_the_gaussian_start_is_taken_where_the_data_allows_and_kept_on_resuming(run):
    def started(flags):
        notes = run(f"{TRAIN} {flags}").err
        return gpdit.load("model").options["gaussian_start"], "white noise" in notes

    assert started("") == (True, False)
    assert started("--force --no-gaussian-start") == (False, False)
    assert started("--resume") == (False, False)
    assert started("--force --length 100") == (False, True)
    assert (
        "has no --gaussian-start"
        in run(f"{TRAIN} --force --architecture unet --gaussian-start", 2).err
    )


def test_bounds_are_given_by_the_names_of_columns(run):
    run(f"{TRAIN} --at-least =hPa=500 --at-most °C=-2.9")
    bounds = gpdit.load("model").bounds
    assert (bounds.low, bounds.high) == ([500, None], [None, -2.9])
    assert "rain=0" in run(f"{TRAIN} --force --at-least 0", 2).err
    assert "°C" in run(f"{TRAIN} --force --at-least rain=0", 2).err


def test_an_array_gives_the_report_of_its_table(run):
    np.save("rows.npy", DATA.reshape(-1, 2))
    np.save("sequences.npy", DATA)
    kernel = json.loads(gpdit.diagnose(DATA).to_json())["kernel"]
    for file in ("table.csv --length 8", "rows.npy --length 8", "sequences.npy"):
        assert json.loads(run(f"diagnose {file} --json").out)["kernel"] == pytest.approx(kernel)
    assert "=hPa" in run("diagnose table.csv --length 8").out


def test_the_raw_weather_file_leads_to_a_report(run):
    command = "diagnose weather.csv --length 32 --json"
    assert "--series origin" in run(command, 2).err
    command += " --series origin"
    # The gusts are mostly blank, so no window is whole.
    assert "10.5% of the values are blank" in json.loads(run(command).out)["warnings"]["gaps"]
    out, err = run(f"{command} --columns temp wind_speed")
    assert "1048" in json.loads(out)["warnings"]["outliers"]
    assert "--drop-outliers" in err


def test_training_warns_of_outliers_and_drops_them_when_asked(run):
    command = "train weather.csv --length 32 --series origin --columns temp,wind_speed --steps 1"
    assert "--drop-outliers" in run(f"{command} --out raw").err
    assert "Made gaps of 1 outlier" in run(f"{command} --out clean --drop-outliers").err
    raw, clean = (gpdit.load(name).normalisation.scale[1] for name in ("raw", "clean"))
    assert clean < 6 < 8 < raw


def test_nothing_is_overwritten_unasked(run):
    run(TRAIN)
    config = Path("model/config.json").read_bytes()
    assert "--force" in run("train absent.csv --length 8 --out model", 2).err
    assert Path("model/config.json").read_bytes() == config
    run(f"{TRAIN} --force --architecture unet")
    assert gpdit.load("model").architecture == "unet"
    table = Path("table.csv").read_bytes()
    assert "--force" in run("sample absent --out table.csv", 2).err
    assert Path("table.csv").read_bytes() == table
    run("sample model -n 1 --out table.csv --force")
    assert len(pd.read_csv("table.csv")) == 8
    assert "too many" in run("sample model -n 10000000 --out many.csv", 2).err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required: command"),
        ("diagnose table.csv", "--length 32"),
        ("diagnose table.csv --length many", "invalid int"),
        ("diagnose table.csv --length 0", "too small"),
        ("diagnose table.csv --length 2", "length"),
        ("diagnose table.csv --length 300", "Too few rows: 800 give 2 windows"),
        ("diagnose absent.csv --length 8", "no file at 'absent.csv'"),
        (f"{TRAIN} --columns wind", "'wind'"),
        (f"{TRAIN} --steps 0", "steps=0"),
        (f"{TRAIN} --depth 0", "depth=0"),
        (f"{TRAIN} --device abacus", "not available"),
        (f"{TRAIN} --architecture unet --window 3", "no --window"),
        (f"{TRAIN} --out table.csv", "writable folder"),
        ("sample absent --out samples.csv", "no such folder"),
        ("sample absent --out samples.xlsx", ".csv or .npy"),
    ],
)
def test_a_mistake_gets_one_message(run, command, message):
    out, err = run(command, 2)
    *notes, error = err.splitlines()
    assert message in error
    assert all(note.startswith("note: ") for note in notes)
    assert not out
    assert not Path("model").exists()
