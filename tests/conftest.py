import os
import shutil

import matplotlib
import matplotlib.pyplot as plt
import pytest
import torch

matplotlib.use("agg")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright  # The unit tests do without it.

    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if program is None:
        pytest.fail("Put Chromium on the PATH, or its path in $CHROMIUM.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
