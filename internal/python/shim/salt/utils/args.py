"""Arguments."""

import shlex
from typing import Any, Dict

shlex_split = shlex.split


def clean_kwargs(**kwargs: Any) -> Dict[str, Any]:
    return {name: value for name, value in kwargs.items() if not name.startswith("__")}
