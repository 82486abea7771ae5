"""Values as JSON, with markers for what JSON cannot say. The Go side is result.Exact."""

import base64
import collections.abc
import json
import math
from typing import Any

MARKER = "$plan:"
BYTES = MARKER + "base64:"
FLOAT = MARKER + "float:"
KEY = MARKER + "key:"
TUPLE = MARKER + "tuple"
MAX_DEPTH = 200

# Exceptions, and objects of these standard modules travel as the text that they print. So a match of re is still true.
PRINTABLE = {"datetime", "decimal", "fractions", "ipaddress", "pathlib", "uuid", "re", "_sre"}


class ShapeError(TypeError):
    """A value cannot leave Python."""


def dumps(value: Any) -> str:
    return json.dumps(_encode(value, 0), separators=(",", ":"))


def loads(text: str) -> Any:
    return _decode(json.loads(text))


def _encode(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise ShapeError(f"data that holds itself, or nests more than {MAX_DEPTH} levels deep")
    if value is None or isinstance(value, (bool, int)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else FLOAT + repr(value)
    if isinstance(value, str):
        return _encode_bytes(_utf8(value))
    if isinstance(value, (bytes, bytearray)):
        return _encode_bytes(bytes(value))
    if isinstance(value, collections.abc.Mapping):
        return {_encode_key(key, depth + 1): _encode(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (set, frozenset)):
        value = sorted(value, key=lambda item: (0, item, "") if isinstance(item, (int, float)) else (1, 0, str(item)))
    if isinstance(value, (list, tuple, range, collections.deque, collections.abc.MappingView)) or _is_lazy_list(value):
        items: Any = value
        return ([TUPLE] if isinstance(value, tuple) else []) + [_encode(item, depth + 1) for item in items]
    if isinstance(value, Exception) or type(value).__module__.partition(".")[0] in PRINTABLE:
        return _encode(str(value), depth)
    raise ShapeError(f"an object of type {type(value).__name__}, which is not plain data")


def _is_lazy_list(value: Any) -> bool:
    """Code from Python 2 returns map(), filter() and zip() for lists."""
    return isinstance(value, (map, filter, zip, collections.abc.Generator))


def _utf8(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace")


def _encode_bytes(data: bytes) -> str:
    try:
        text = data.decode("utf-8")
        if not text.startswith(MARKER):
            return text
    except UnicodeDecodeError:
        pass
    return BYTES + base64.b64encode(data).decode("ascii")


def _encode_key(key: Any, depth: int) -> str:
    encoded = _encode(key, depth)
    return encoded if isinstance(encoded, str) and not isinstance(key, float) else KEY + json.dumps(encoded)


def _decode(value: Any) -> Any:
    if isinstance(value, dict):
        return {_decode(key): _decode(item) for key, item in value.items()}
    if isinstance(value, list):
        if value[:1] == [TUPLE]:
            return tuple(_decode(item) for item in value[1:])
        return [_decode(item) for item in value]
    if not isinstance(value, str) or not value.startswith(MARKER):
        return value
    if value.startswith(KEY):
        return loads(value[len(KEY) :])
    if value.startswith(FLOAT):
        return float(value[len(FLOAT) :])
    data = base64.b64decode(value[len(BYTES) :])
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return data
