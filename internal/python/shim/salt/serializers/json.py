"""JSON."""

import json
from typing import Any

import salt.utils.json

serialize = salt.utils.json.dumps


def deserialize(stream_or_string: Any, **options: Any) -> Any:
    return json.loads(stream_or_string.read() if hasattr(stream_or_string, "read") else stream_or_string, **options)
