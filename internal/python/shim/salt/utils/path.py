"""Paths and programs."""

import os
from typing import Iterable, Optional

SYSTEM_FOLDERS = ["/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin", "/usr/local/bin"]

islink = os.path.islink
readlink = os.readlink
os_walk = os.walk


def which(exe: Optional[str] = None) -> Optional[str]:
    if not exe:
        return None
    folders = [""] if os.path.dirname(exe) else os.get_exec_path() + SYSTEM_FOLDERS
    for folder in folders:
        path = os.path.join(folder, exe)
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    return None


def which_bin(exes: Iterable[str]) -> Optional[str]:
    return next(filter(None, map(which, exes)), None)


def join(*parts: str) -> str:
    """Unlike in os.path.join, a later absolute part does not drop the earlier ones."""
    return os.path.normpath(os.path.join(parts[0], *(part.lstrip("/") for part in parts[1:]))) if parts else ""
