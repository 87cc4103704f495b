"""Install the build of the pinned torch that suits this machine, before the other requirements.

Usage: ``python tools/install_torch.py REQUIREMENTS``. On Linux, PyPI has only the CUDA build, with
gigabytes of libraries. docs/installing.md describes $TORCH_BUILD and $TORCH_INDEX.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

INDEX = "https://download.pytorch.org/whl"
PYPI = "pypi"
DEVICES = Path("/dev")


def pinned_version(requirements: Path) -> str:
    (version,) = re.findall(r"^torch==(\S+)", requirements.read_text("utf-8"), re.MULTILINE)
    return version


def has_nvidia_gpu() -> bool:
    """A driver may come without nvidia-smi, and WSL has nvidia-smi but no such device."""
    if any(DEVICES.glob("nvidia[0-9]*")):
        return True
    program = shutil.which("nvidia-smi")
    if program is None:
        return False
    return b"GPU 0" in subprocess.run([program, "--list-gpus"], capture_output=True).stdout


def suitable_build() -> str:
    return "cpu" if platform.system() == "Linux" and not has_nvidia_gpu() else PYPI


def is_installed(version: str) -> bool:
    return any(found.version.partition("+")[0] == version for found in distributions(name="torch"))


def install(version: str, build: str, index: str) -> None:
    # With its label, the requirement cannot fall back on PyPI's build.
    requirement = f"torch=={version}+{build}"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", requirement]
    # A mirror or a folder of wheels in pip's own settings may have it, with no way to PyTorch.
    if subprocess.run(pip, capture_output=True).returncode == 0:
        return
    address = f"{index.rstrip('/')}/{build}"
    if subprocess.run([*pip, "--index-url", address, "--retries=1", "--timeout=20"]).returncode:
        sys.exit(
            f"Could not install {requirement} from {address}. Set TORCH_INDEX to a mirror, or "
            f"TORCH_BUILD={PYPI} for PyPI's build, which on Linux brings gigabytes of CUDA."
        )


def main(requirements: Path) -> None:
    version, build = pinned_version(requirements), os.environ.get("TORCH_BUILD")
    if not build and is_installed(version):
        return  # It may have been chosen by hand, as on the login node of a cluster.
    build = build or suitable_build()
    if build != PYPI:  # That one comes with the other requirements.
        install(version, build, os.environ.get("TORCH_INDEX") or INDEX)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
