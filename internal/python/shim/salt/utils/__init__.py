"""Utilities. The names here are those that older trees import from salt.utils itself."""

from salt.utils.data import is_true
from salt.utils.files import fopen
from salt.utils.path import which, which_bin
from salt.utils.platform import is_darwin, is_linux, is_windows

__all__ = ["fopen", "is_darwin", "is_linux", "is_true", "is_windows", "which", "which_bin"]
