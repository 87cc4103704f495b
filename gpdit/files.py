"""Writing files so that an interruption or a second writer never leaves half of one."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

Folder = str | os.PathLike[str]
LOCK = ".gpdit.lock"


def writable_folder(folder: Folder, contents: str) -> Path:
    """Create `folder`, or say why `contents` cannot be saved there."""
    path = Path(folder).expanduser()
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise ValueError(
            f"Cannot save {contents} in {str(path)!r}: {error.strerror}. Pass a writable folder."
        ) from error
    return path


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Refuse other processes and threads that would write to `folder`. A kill frees it too."""
    path = folder.resolve() / LOCK
    lock = FileLock(path, timeout=0, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise ValueError(
            f"Another run is writing to {str(folder)!r}. Wait for it, or pass another folder."
        ) from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # Windows removes it on release, and not before.
                path.unlink()
        lock.release()


def write_atomically(path: Path, payload: bytes) -> None:
    """Replace the file at `path` all at once."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as file:
            file.write(payload)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        remedy = "Make room, or save elsewhere. What was there before is unchanged."
        raise OSError(
            error.errno, f"Cannot write {str(path)!r}: {error.strerror}. {remedy}"
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()
