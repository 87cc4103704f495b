"""Which torch a new environment gets, from folders that stand in for PyPI and PyTorch's index."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile

import pip
import pytest

from built import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has to choose")

# The real script, except that it looks for devices in a folder of ours.
CHOOSE = """
import pathlib, install_torch
install_torch.DEVICES = pathlib.Path("dev")
install_torch.main(pathlib.Path("requirements.txt"))
"""
CUDA = {"torch==2.13.0", "cuda_libraries==1"}


def publish(index, name, version, needs=()):
    """Add an empty wheel to an index."""
    folder, info = index / name.replace("_", "-"), f"{name}-{version}.dist-info"
    folder.mkdir(parents=True, exist_ok=True)
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    fields += [f"Requires-Dist: {need}" for need in needs]
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", "\n".join(fields))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", f"{info}/METADATA,,\n{info}/WHEEL,,\n{info}/RECORD,,")
    links = (f'<a href="{path.as_uri()}">{path.name}</a>' for path in folder.glob("*.whl"))
    (folder / "index.html").write_text(f"<!DOCTYPE html>{''.join(links)}", encoding="utf-8")


class Machine:
    """A new environment that sees only our indexes, programs and devices."""

    def __init__(self, folder, lent_pip):
        self.folder = folder
        publish(folder / "pypi", "torch", "2.13.0", ["cuda_libraries"])
        publish(folder / "pypi", "cuda_libraries", "1")
        publish(folder / "pytorch/cpu", "torch", "2.13.0+cpu")
        publish(folder / "pytorch/cpu", "torch", "2.14.0+cpu")
        publish(folder / "pytorch/cu126", "torch", "2.13.0+cu126", ["cuda_libraries"])
        (folder / "requirements.txt").write_text("# Pins.\ntorch==2.13.0\n", encoding="utf-8")
        (folder / "dev").mkdir()
        venv.create(folder / "venv", symlinks=True)
        self.environment = {
            "PATH": str(folder),
            "PYTHONPATH": os.pathsep.join([str(ROOT / "tools"), str(lent_pip)]),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_INDEX_URL": (folder / "pypi").as_uri(),
            "TORCH_INDEX": (folder / "pytorch").as_uri(),
        }

    def python(self, *arguments, **variables):
        command, environment = ["venv/bin/python", *arguments], self.environment | variables
        return subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, check=True
        )

    def install(self, **variables):
        """The Makefile's two steps, and the packages that they leave."""
        self.python("-c", CHOOSE, **variables)
        self.python("-m", "pip", "install", "--requirement", "requirements.txt")
        found = self.folder.glob("venv/lib/*/site-packages/*.dist-info")
        return {path.stem.replace("-", "==") for path in found}

    def add_nvidia_smi(self, script):
        (self.folder / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
        (self.folder / "nvidia-smi").chmod(0o755)


@pytest.fixture(scope="module")
def lent_pip(tmp_path_factory):
    """A folder with pip alone, which is far quicker than installing it in each environment."""

    folder = tmp_path_factory.mktemp("pip")
    (folder / "pip").symlink_to(pip.__path__[0])
    return folder


@pytest.fixture
def machine(tmp_path, lent_pip):
    return Machine(tmp_path, lent_pip)


def test_without_a_gpu_it_is_the_cpu_build(machine):
    assert machine.install() == {"torch==2.13.0+cpu"}


def test_a_driver_without_a_card_is_no_gpu(machine):
    machine.add_nvidia_smi("echo 'No devices were found'; exit 6")
    (machine.folder / "dev/nvidiactl").touch()
    assert machine.install() == {"torch==2.13.0+cpu"}


def test_a_gpu_that_nvidia_smi_lists_gets_cuda(machine):
    machine.add_nvidia_smi("echo 'GPU 0: Tesla T4 (UUID: GPU-1)'")
    assert machine.install() == CUDA


def test_a_gpu_without_nvidia_smi_gets_cuda(machine):
    (machine.folder / "dev/nvidia3").touch()
    assert machine.install() == CUDA


@pytest.mark.parametrize(
    ("build", "expected"), [("pypi", CUDA), ("cu126", {"torch==2.13.0+cu126", "cuda_libraries==1"})]
)
def test_a_build_chosen_by_hand_is_installed_and_then_kept(machine, build, expected):
    assert machine.install(TORCH_BUILD=build) == expected
    assert machine.install() == expected


def test_a_wheel_that_pip_can_already_see_needs_no_index(machine):
    wheels = (machine.folder / "pytorch/cpu/torch").rename(machine.folder / "wheels")
    (wheels / "index.html").unlink()
    shutil.rmtree(machine.folder / "pytorch")
    assert machine.install(PIP_FIND_LINKS=str(wheels)) == {"torch==2.13.0+cpu"}


def test_a_missing_index_ends_in_a_remedy_and_not_in_cuda(machine):
    shutil.rmtree(machine.folder / "pytorch")
    with pytest.raises(subprocess.CalledProcessError) as failure:
        machine.install()
    assert "TORCH_BUILD=pypi" in failure.value.stderr.splitlines()[-1]
    assert not any(machine.folder.glob("venv/lib/*/site-packages/*"))
