"""Installs the last commit away from the checkout, for the Python in $TARGET_PYTHON or our own."""

import os
import subprocess
import sys

import pytest

from history import require_whole_history

from built import ROOT


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


@pytest.fixture(scope="session", autouse=True)
def whole_history():
    """Every test here has pip clone the checkout, and pytest may be run without make."""
    require_whole_history(ROOT)


@pytest.fixture(scope="session")
def python():
    return os.environ.get("TARGET_PYTHON", sys.executable)


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """Installs from "wheel" or from "git" into a new folder, which it returns."""

    def from_source(kind):
        folder, source = tmp_path_factory.mktemp(kind), f"git+{ROOT.as_uri()}"
        alone = ("--no-deps", "--no-build-isolation")
        if kind == "wheel":
            pip("wheel", *alone, "--wheel-dir", folder, source)
            (source,) = folder.glob("*.whl")
        pip("install", *alone, "--target", folder / "packages", source)
        return folder / "packages"

    return from_source
