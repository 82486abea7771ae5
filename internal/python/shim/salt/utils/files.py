"""Files."""

import contextlib
import fcntl
import os
from typing import IO, Any, Iterator


def fopen(name: Any, mode: str = "r", *args: Any, **kwargs: Any) -> IO[Any]:
    """Is open(), but text is UTF-8 whatever the locale, and keeps its line ends."""
    if kwargs.pop("binary", False) and "b" not in mode:
        mode = mode.replace("t", "") + "b"
    if "b" not in mode and len(args) < 2:
        kwargs = {"encoding": "utf-8", "newline": "", **kwargs}
    return open(name, mode, *args, **kwargs)


@contextlib.contextmanager
def flopen(name: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Iterator[IO[Any]]:
    """Is fopen under a lock, which readers share."""
    with fopen(name, mode, *args, **kwargs) as file:
        fcntl.flock(file, fcntl.LOCK_EX if file.writable() else fcntl.LOCK_SH)
        yield file


def mkstemp(*args: Any, **kwargs: Any) -> Any:
    """Returns the path of a new private file, or with close_fd=False its descriptor too."""
    import tempfile

    close = kwargs.pop("close_fd", True)
    descriptor, path = tempfile.mkstemp(*args, **kwargs)
    if not close:
        return descriptor, path
    os.close(descriptor)
    return path


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


def safe_rm(path: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(path)


def rm_rf(path: str) -> None:
    import shutil

    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.remove(path)


@contextlib.contextmanager
def set_umask(mask: Any) -> Iterator[None]:
    before = None if mask is None else os.umask(mask)
    try:
        yield
    finally:
        if before is not None:
            os.umask(before)


def normalize_mode(mode: Any) -> Any:
    """Returns a mode as text of at least four digits."""
    return None if mode is None else str(mode).replace("0o", "0").strip("\"'").lstrip("0").zfill(4)
