"""All that needs a GPU, in under ten minutes: ``make gpu``.

Each stage runs in a process of its own, with a time limit, so that one fault or one slow
compilation costs no other result. ``--rehearse`` runs the same stages at a tiny size on the CPU.
"""

import argparse
import faulthandler
import json
import os
import subprocess
import sys
import time
import traceback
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
LIMITS = {
    "steps": 50,
    "batches": 50,
    "paper-size": 140,
    "tests": 120,
    "compiled-steps": 90,
    "compiled-tests": 100,
}
BATCHES = (16, 64, 256, 1024, 4096)
# A stage's own clock starts after its imports, and it is killed only if it fails to stop itself.
START_UP = 30


def run_here(stage: str, out: Path, rehearse: bool) -> int:
    """Run `stage` in this process, and write each figure as soon as it is known."""
    # At the limit, this writes where each thread stands, and ends the process.
    faulthandler.dump_traceback_later(LIMITS[stage], exit=True)
    device = torch.device("cpu" if rehearse else "cuda")
    if stage.endswith("tests"):
        return run_tests(compiled=stage == "compiled-tests")
    if stage == "paper-size":
        trial = RecipeTrial(**REHEARSED if rehearse else PAPER)
        (run,) = run_trials([trial], out, device.type, progress=False)
        write_json(out / f"{stage}.json", asdict(run))
        return 0
    figures: dict[str, Any] = {}
    for name, (size, mode) in timings(stage, device, rehearse).items():
        try:
            figures[name] = step_time(size, mode, device)
        except Exception as error:
            traceback.print_exc()
            figures[name] = {"error": repr(error)}
        write_json(out / f"{stage}.json", figures)
    return int(any("error" in figure for figure in figures.values()))


def timings(stage: str, device: torch.device, rehearse: bool) -> dict[str, tuple[Size, str]]:
    sizes, modes = TINY if rehearse else SIZES, modes_on(device)
    if stage == "batches":
        name, size = next(iter(sizes.items()))
        sizes = {f"{name}, batch {batch}": size._replace(batch=batch) for batch in BATCHES}
        modes = [mode for mode in modes if mode in ("eager", "graph")]
    return {
        f"{name}, {mode}": (size, mode)
        for mode in modes
        for name, size in sizes.items()
        if (mode == "compiled") == (stage == "compiled-steps")
    }


class PromptReports:
    """Prints a failure at once. pytest would wait for the end, which a kill never lets come."""

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            print(report.longreprtext, flush=True)


def run_tests(compiled: bool) -> int:
    import pytest  # The other stages do without it.

    # Other test files import the book's toolchain, which may be missing.
    tests = sorted((ROOT / "tests").rglob("test_*.py"))
    files = [str(path) for path in tests if "mark.gpu" in path.read_text("utf-8")]
    chosen = ["-m", "gpu", "-k", "compiled" if compiled else "not compiled"]
    # pytest's own handler would cancel our timer at the first failure.
    flags = ["-v", "-s", "--tb=short", "-p", "no:faulthandler"]
    return pytest.main([*flags, *chosen, *files], plugins=[PromptReports()])


def run_stage(stage: str, out: Path, rehearse: bool) -> dict[str, Any]:
    # A rehearsal hides any GPU, and builds no kernels, which would take a minute.
    hidden = {"CUDA_VISIBLE_DEVICES": "", "TORCHDYNAMO_DISABLE": "1"} if rehearse else {}
    environment, start = os.environ | hidden, time.perf_counter()
    flags = ["--stage", stage, "--out", str(out), *["--rehearse"] * rehearse]
    command = [sys.executable, "-u", __file__, *flags]
    with (out / f"{stage}.log").open("w", encoding="utf-8") as log:
        settings: dict[str, Any] = {"cwd": ROOT, "env": environment, "stdout": log, "stderr": log}
        try:
            done = subprocess.run(command, timeout=LIMITS[stage] + START_UP, **settings)
            passed = done.returncode == 0
        except subprocess.TimeoutExpired:
            passed = False
    seconds = time.perf_counter() - start
    outcome = "passed" if passed else "out of time" if seconds > LIMITS[stage] else "failed"
    return {"outcome": outcome, "seconds": round(seconds, 1)}


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_atomically(path, json.dumps(content, indent=2).encode())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="results/gpu", help="the folder for logs and figures")
    parser.add_argument("--rehearse", action="store_true", help="a tiny run on the CPU")
    parser.add_argument("--stage", choices=LIMITS, help="only this")
    options = parser.parse_args()
    if not (options.rehearse or torch.cuda.is_available()):
        parser.error("torch finds no CUDA device. Pass --rehearse to try the stages on the CPU.")
    out = writable_folder(options.out, "results").resolve()
    if options.stage:
        return run_here(options.stage, out, options.rehearse)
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
