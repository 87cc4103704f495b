"""However the command is cut short, it ends with no traceback."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from gpdit.cli import main
from gpdit.training.storage import claimed

GPDIT = [sys.executable, "-m", "gpdit"]
BUFFERED = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
# Ctrl-C arrives while torch is being imported.
IMPATIENT = """
import runpy, signal, sys
class Strike:
    def find_spec(self, name, *_):
        if name == "torch.nn":
            signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Strike())
runpy.run_module("gpdit", run_name="__main__")
"""


@pytest.fixture
def table(tmp_path):
    np.save(tmp_path / "data.npy", np.random.default_rng(0).normal(size=(40, 4, 1)))
    return str(tmp_path / "data.npy")


def ending(command, stdout=None):
    done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, env=BUFFERED)
    return done.returncode, [line for line in done.stderr.splitlines() if line[:5] != "note:"]


def test_ctrl_c_at_start_up():
    stopped = ending([sys.executable, "-c", IMPATIENT, "--version"])
    assert stopped == (128 + signal.SIGINT, ["gpdit: stopped."])


def test_a_closed_pipe(table):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        assert ending([*GPDIT, "diagnose", table], pipe) == (141, [])


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_to_a_full_disk(table):
    with os.fdopen(os.open("/dev/full", os.O_WRONLY), "w") as full:
        found = ending([*GPDIT, "diagnose", table], full)
    assert found == (2, ["gpdit: [Errno 28] No space left on device"])


def test_a_folder_that_another_process_holds(table, tmp_path):
    with claimed(tmp_path / "model") as folder:
        status, (message,) = ending([*GPDIT, "train", table, "--out", folder, "--force"])
    assert (status, message[:29]) == (2, "gpdit: Another run is writing")


def test_a_warning_is_one_plain_line(table, tmp_path, capsys):
    np.save(table, np.exp(np.load(table)))
    assert main(["train", table, "--steps=1", "--seed=0", f"--out={tmp_path}"]) == 0
    assert main(["sample", str(tmp_path), "--seed=0", f"--out={tmp_path / 'new.csv'}"]) == 0
    last = capsys.readouterr().err.splitlines()[-1]
    assert last.startswith("warning: ") and "are negative" in last
