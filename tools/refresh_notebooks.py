"""Run notebooks and store their text outputs, which nbval then guards.

Usage: ``python tools/refresh_notebooks.py NOTEBOOK ...``, or ``make refresh``.
"""

import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
NOTEBOOK_METADATA, CELL_METADATA = ("needs",), ("mystnb", "tags")


def refresh(path: Path) -> None:
    """Rewrite the notebook. If a cell raises, the file stays as it was."""
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook,
        kernel_name=KERNEL["name"],
        coalesce_streams=True,
        resources={"metadata": {"path": str(path.parent)}},
    ).execute()
    kept = {key: notebook.metadata[key] for key in NOTEBOOK_METADATA if key in notebook.metadata}
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}} | kept
    for cell in notebook.cells:
        cell.metadata = {key: cell.metadata[key] for key in CELL_METADATA if key in cell.metadata}
        if cell.cell_type != "code":
            continue
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        for output in cell.outputs:
            if "data" in output:
                output.data, output.metadata = {"text/plain": output.data["text/plain"]}, {}
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        start = time.perf_counter()
        refresh(Path(name))
        print(f"{name}: {time.perf_counter() - start:.0f} s")
