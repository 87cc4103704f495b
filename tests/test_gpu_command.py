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
    assert [stage["outcome"] for stage in report["stages"].values()] == ["passed"] * 4
    modes = [name.removeprefix("tiny, ") for name in steps | compiled]
    assert modes == ["eager", "bf16", "reference", "compiled"]
    assert paper["measured"]["steps_taken"] == 2
    assert "SKIPPED" in (tmp_path / "tests.log").read_text("utf-8")
