"""Run the book's notebooks side by side, and leave their outputs where the build looks for them.

Most of a chapter's time goes into drawing, which uses one core, so two chapters with one thread
each finish much sooner than one after the other with two.
"""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import nbformat
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn
from jupyter_cache.executors.utils import ExecutionResult, single_nb_execution
from sphinx.errors import ExtensionError
from sphinx.util import logging

from gpdit.viz.explorer import STATIC_FLAG

MOST_AT_ONCE = 4  # Each holds its own copy of torch.


def run_chapters(paths: list[Path], cache_folder: Path, timeout: int) -> None:
    # The cache knows a notebook by its code alone, and would outlive a change to the package.
    shutil.rmtree(cache_folder, ignore_errors=True)
    cache, log = get_cache(cache_folder), logging.getLogger(__name__)
    os.environ |= {STATIC_FLAG: "1", "OMP_NUM_THREADS": "1"}  # The kernels inherit these.

    def run(path: Path) -> tuple[Path, ExecutionResult]:
        notebook = nbformat.read(path, as_version=4)
        return path, single_nb_execution(notebook, str(path.parent), timeout, allow_errors=False)

    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_AT_ONCE)) as pool:
        for finished in as_completed([pool.submit(run, path) for path in paths]):
            path, result = finished.result()
            if result.err is not None:
                pool.shutdown(cancel_futures=True)
                raise ExtensionError(f"{path.name} failed:\n{result.err}")
            log.info("%s ran in %.0f s", path.name, result.time)
            cache.cache_notebook_bundle(CacheBundleIn(result.nb, str(path)), check_validity=False)
