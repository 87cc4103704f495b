"""All that needs a GPU, in under ten minutes: ``make gpu``.

Each stage runs in a process of its own, with a time limit, so that one fault or one slow
compilation costs no other result. ``--rehearse`` runs the same stages at a tiny size on the CPU.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from acceleration import SIZES, Size, modes_on, step_time

from gpdit.experiments import run_trials
from gpdit.experiments.studies.recipe import RecipeTrial
from gpdit.files import writable_folder, write_atomically

ROOT = Path(__file__).parents[1]
TINY = {"tiny": Size(8, 2, 8, 1, 4)}
PAPER: dict[str, Any] = {"length": 128, "channels": 8, "depth": 12, "width": 64, "n": 100_000}
PAPER |= {"steps": 2000, "batch_size": 64}
REHEARSED: dict[str, Any] = {"length": 8, "channels": 2, "n": 32, "steps": 2, "frames": 64}
# Seconds for each stage, in their order. They add up to under ten minutes.
LIMITS = {"steps": 60, "paper-size": 170, "tests": 220, "compiled-steps": 130}


def measure(stage: str, out: Path, rehearse: bool) -> None:
    """Run `stage` in this process, and write each figure as soon as it is known."""
    device = torch.device("cpu" if rehearse else "cuda")
    figures: dict[str, Any] = {}
    if stage == "paper-size":
        trial = RecipeTrial(**REHEARSED if rehearse else PAPER)
        (run,) = run_trials([trial], out, device.type, progress=False)
        write_json(out / f"{stage}.json", asdict(run))
        return
    compiled = stage == "compiled-steps"
    for mode in [mode for mode in modes_on(device) if (mode == "compiled") == compiled]:
        for name, size in (TINY if rehearse else SIZES).items():
            figures[f"{name}, {mode}"] = step_time(size, mode, device)
            write_json(out / f"{stage}.json", figures)


def command(stage: str, out: Path, rehearse: bool) -> list[str]:
    if stage != "tests":
        flags = ["--stage", stage, "--out", str(out), *["--rehearse"] * rehearse]
        return [sys.executable, __file__, *flags]
    # Other test files import the book's toolchain, which may be missing.
    tests = sorted((ROOT / "tests").rglob("test_*.py"))
    files = [str(path) for path in tests if "mark.gpu" in path.read_text("utf-8")]
    return [sys.executable, "-m", "pytest", "-v", "-m", "gpu", *files]


def run_stage(stage: str, out: Path, rehearse: bool) -> dict[str, Any]:
    # A rehearsal hides any GPU, and builds no kernels, which would take a minute.
    hidden = {"CUDA_VISIBLE_DEVICES": "", "TORCHDYNAMO_DISABLE": "1"} if rehearse else {}
    environment, start = os.environ | hidden, time.perf_counter()
    with (out / f"{stage}.log").open("w", encoding="utf-8") as log:
        settings: dict[str, Any] = {"cwd": ROOT, "env": environment, "stdout": log, "stderr": log}
        try:
            done = subprocess.run(command(stage, out, rehearse), timeout=LIMITS[stage], **settings)
            outcome = "failed" if done.returncode else "passed"
        except subprocess.TimeoutExpired:
            outcome = "out of time"
    return {"outcome": outcome, "seconds": round(time.perf_counter() - start, 1)}


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_atomically(path, json.dumps(content, indent=2).encode())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="results/gpu", help="the folder for logs and figures")
    parser.add_argument("--rehearse", action="store_true", help="a tiny run on the CPU")
    parser.add_argument("--stage", choices=[s for s in LIMITS if s != "tests"], help="only this")
    options = parser.parse_args()
    if not (options.rehearse or torch.cuda.is_available()):
        parser.error("torch finds no CUDA device. Pass --rehearse to try the stages on the CPU.")
    out = writable_folder(options.out, "results").resolve()
    if options.stage:
        measure(options.stage, out, options.rehearse)
        return 0
    device = "a rehearsal on the CPU" if options.rehearse else torch.cuda.get_device_name()
    stages: dict[str, dict[str, Any]] = {}
    for stage in LIMITS:
        stages[stage] = run_stage(stage, out, options.rehearse)
        report = {"device": device, "torch": torch.__version__, "stages": stages}
        write_json(out / "report.json", report)
        print("{}: {outcome} in {seconds} s".format(stage, **stages[stage]), flush=True)
    print(f"The figures and logs are in {out}.")
    return int(any(stage["outcome"] != "passed" for stage in stages.values()))


if __name__ == "__main__":
    sys.exit(main())
