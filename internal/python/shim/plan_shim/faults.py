"""Words an exception for an operator."""

import traceback
from typing import Container

from salt.exceptions import SaltException

# How many of the users' frames are named.
MAX_FRAMES = 5


def describe(error: BaseException, files: Container[str]) -> str:
    """Returns the error with the places in the users' files that led to it. No source is quoted, as pillar files hold secrets."""
    if isinstance(error, SyntaxError) and error.filename is not None and error.filename in files:
        return f"SyntaxError: {error.msg} ({error.filename}:{error.lineno})"
    text = str(error)
    if not (text and isinstance(error, SaltException)):
        text = f"{type(error).__name__}: {text}" if text else type(error).__name__
    places = [
        f"{frame.f_code.co_filename}:{line}" for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename in files
    ]
    return "{} ({})".format(text, ", from ".join(places[::-1][:MAX_FRAMES])) if places else text
