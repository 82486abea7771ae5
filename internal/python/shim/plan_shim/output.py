"""Keeps what users' code and its children print or log away from the protocol."""

import contextlib
import fcntl
import logging
import os
import sys
from typing import Any

# How much of one turn's output is passed on.
MAX_BYTES = 64 << 10


class SaltLogger(logging.Logger):
    """Has the levels and the keywords that Salt adds."""

    def trace(self, *args: Any, **kwargs: Any) -> None:
        pass

    garbage = profile = trace

    def _log(self, *args: Any, **kwargs: Any) -> None:
        kwargs.pop("exc_info_on_loglevel", None)
        kwargs.pop("once", None)
        super()._log(*args, **kwargs)


class Capture:
    """Points the standard streams at a file without a name."""

    def __init__(self, file: int) -> None:
        self.file = file
        fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)
        empty = os.open(os.devnull, os.O_RDONLY)
        for source, target in ((empty, 0), (file, 1), (file, 2)):
            os.dup2(source, target)
        os.close(empty)
        stream = open(os.dup(file), "w", buffering=1, encoding="utf-8", errors="backslashreplace")  # noqa: SIM115
        sys.stdout = sys.stderr = self.stream = stream
        logging.setLoggerClass(SaltLogger)
        logging.basicConfig(level=logging.INFO, format="[%(levelname)s] %(message)s")

    def take(self) -> str:
        """Returns what was printed since the last call. It cuts between lines, as half a secret could not be masked."""
        with contextlib.suppress(OSError, ValueError):
            self.stream.flush()
        data = os.pread(self.file, MAX_BYTES + 1, 0)
        if data:
            os.ftruncate(self.file, 0)
        if len(data) > MAX_BYTES:
            data = data.rpartition(b"\n")[0] + b"\n[output cut at %d KiB]" % (MAX_BYTES >> 10)
        return data.decode("utf-8", "replace").strip("\n")
