"""A shallow checkout is refused. Nothing here may clone one, or run pip."""

import os
import subprocess
import sys

import pytest

import history
from publication import Publication


def git(folder, *arguments):
    author = ["-c", "user.name=Reader", "-c", "user.email=reader@example.org"]
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(["git", *author, *arguments], cwd=folder, env=environment, check=True)


def check(folder):
    command = [sys.executable, history.__file__]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture
def whole(tmp_path):
    git(tmp_path, "init", "whole")
    for message in ("First", "Second"):
        git(tmp_path / "whole", "commit", "--allow-empty", "--message", message)
    return tmp_path / "whole"


@pytest.fixture
def shallow(whole, tmp_path):
    git(tmp_path, "clone", "--depth=1", whole.as_uri(), "last commit")
    return tmp_path / "last commit"


def test_a_whole_history_passes_in_silence(whole):
    done = check(whole)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_shallow_clone_is_refused_with_a_remedy_that_works(shallow):
    done = check(shallow)
    assert done.returncode == 1
    (message,) = done.stderr.splitlines()
    assert "shallow" in message and "`git fetch --unshallow`" in message
    git(shallow, "fetch", "--unshallow")
    assert check(shallow).returncode == 0


def test_a_folder_without_history_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(ValueError, match="git clone"):
        history.require_whole_history(tmp_path)


def test_no_copy_is_told_to_install_from_a_shallow_clone(whole, shallow, monkeypatch):
    monkeypatch.setenv("BOOK_REPOSITORY", whole.as_uri())
    assert Publication.from_environment().repository == whole.as_uri()
    monkeypatch.setenv("BOOK_REPOSITORY", shallow.as_uri())
    with pytest.raises(ValueError, match="is a shallow clone"):
        Publication.from_environment()
