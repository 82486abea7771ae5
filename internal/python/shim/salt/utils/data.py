"""Looking into nested data, and comparing it."""

import re
from typing import Any, Dict, Mapping, Optional

_MISSING = object()
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "null": None, "~": None}


def traverse_dict_and_list(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    """Follows a path such as "a:0:b"."""
    for step in key if isinstance(key, (list, tuple)) else str(key).split(delimiter):
        data = _enter_list(data, step) if isinstance(data, list) else _enter_map(data, step)
        if data is _MISSING:
            return default
    return data


traverse_dict = traverse_dict_and_list


def _typed(step: Any) -> Any:
    """A key that YAML has made a number or a boolean of is found by its text."""
    if not isinstance(step, str):
        return step
    if re.fullmatch(r"-?\d+(\.\d+)?", step):
        return float(step) if "." in step else int(step)
    return _WORDS.get(step.lower(), step)


def _enter_map(data: Any, step: Any) -> Any:
    return data.get(step, data.get(_typed(step), _MISSING)) if isinstance(data, Mapping) else _MISSING


def _enter_list(items: Any, step: Any) -> Any:
    index = int(step) if re.fullmatch(r"-?\d+", str(step)) else None
    key = step if index is None else index
    for item in items:
        if isinstance(item, Mapping) and key in item:
            return item[key]
    return items[index] if index is not None and -len(items) <= index < len(items) else _MISSING


def compare_dicts(old: Optional[Mapping[Any, Any]] = None, new: Optional[Mapping[Any, Any]] = None) -> Dict[Any, Any]:
    old, new = old or {}, new or {}
    differing = [key for key in {**old, **new} if old.get(key, _MISSING) != new.get(key, _MISSING)]
    return {key: {"old": old.get(key, ""), "new": new.get(key, "")} for key in differing}


def is_true(value: Any = None) -> bool:
    try:
        return float(value) > 0
    except (TypeError, ValueError):
        return value.lower() == "true" if isinstance(value, str) else bool(value)


def decode(data: Any, encoding: Optional[str] = None, errors: str = "strict") -> Any:
    """Makes text of all the bytes in some data."""
    if isinstance(data, bytes):
        return data.decode(encoding or "utf-8", errors)
    if isinstance(data, Mapping):
        return {decode(key, encoding, errors): decode(item, encoding, errors) for key, item in data.items()}
    return [decode(item, encoding, errors) for item in data] if isinstance(data, (list, tuple)) else data
