"""The version of Salt whose behaviour plan follows."""

__version__ = "3006.0"
__version_info__ = (3006, 0)
