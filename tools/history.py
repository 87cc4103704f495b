"""Refuse a checkout that pip must not clone: ``python tools/history.py [FOLDER]``.

pip asks git for a partial clone. From a shallow repository, that can fetch the missing commits
without end, each time in a new process.
"""

import subprocess
import sys
from pathlib import Path


def require_whole_history(repository: Path) -> None:
    command = ["git", "-C", str(repository), "rev-parse", "--is-shallow-repository"]
    answer = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if answer.returncode != 0:
        raise ValueError(
            f"pip installs from {repository} with git, which cannot read it "
            f"({answer.stderr.strip()}). Use a folder made by `git clone`."
        )
    if answer.stdout.strip() != "false":
        raise ValueError(
            f"{repository} is a shallow clone, and installing from one can start git processes "
            "without end. Run `git fetch --unshallow` there, or in a workflow give "
            "actions/checkout `fetch-depth: 0`."
        )


if __name__ == "__main__":
    try:
        require_whole_history(Path(*sys.argv[1:]).resolve())
    except ValueError as error:
        sys.exit(str(error))
