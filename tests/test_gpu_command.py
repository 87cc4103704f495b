"""``make gpu``, as far as it can be run without one."""

import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "benchmarks" / "gpu.py"


def test_a_rehearsal_runs_every_stage_and_writes_one_folder(tmp_path):
    subprocess.run([sys.executable, SCRIPT, "--rehearse", "--out", tmp_path], check=True)
    report, steps, compiled, paper = (
        json.loads((tmp_path / f"{name}.json").read_bytes())
        for name in ("report", "steps", "compiled-steps", "paper-size")
    )
    assert [stage["outcome"] for stage in report["stages"].values()] == ["passed"] * 6
    modes = [name.removeprefix("tiny, ") for name in steps | compiled]
    assert modes == ["eager", "bf16", "reference", "compiled"]
    assert paper["measured"]["steps_taken"] == 2
    assert len(json.loads((tmp_path / "batches.json").read_bytes())) == 5
    assert list(report["stages"])[-1] == "compiled-tests"
    for stage in ("tests", "compiled-tests"):
        log = (tmp_path / f"{stage}.log").read_text("utf-8")
        assert "SKIPPED" in log
        assert ("-compiled]" in log) == (stage == "compiled-tests")


def test_a_stage_that_runs_out_of_time_says_where_it_stood(tmp_path):
    program = "import gpu, time; gpu.LIMITS['steps'] = 1; gpu.step_time = lambda *_: time.sleep(99)"
    command = [sys.executable, "-c", f"{program}; gpu.main()", "--rehearse", "--stage", "steps"]
    done = subprocess.run(
        [*command, "--out", tmp_path], cwd=SCRIPT.parent, capture_output=True, text=True
    )
    assert done.returncode
    assert "in run_here" in done.stderr
