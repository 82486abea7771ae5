"""Decorators."""

import functools
import importlib
import sys
from typing import Any, Callable, Dict, Optional

from salt.exceptions import CommandExecutionError

Function = Callable[..., Any]


def memoize(function: Function) -> Function:
    known: Dict[str, Any] = {}

    @functools.wraps(function)
    def remembering(*args: Any, **kwargs: Any) -> Any:
        key = repr((args, sorted(kwargs.items())))
        if key not in known:
            known[key] = function(*args, **kwargs)
        return known[key]

    return remembering


def depends(*dependencies: Any, fallback_function: Optional[Function] = None) -> Callable[[Function], Function]:
    """Makes a function fail, or call another, unless each dependency is true or names a module that is there."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def checking(*args: Any, **kwargs: Any) -> Any:
            missing = [dependency for dependency in dependencies if not _is_met(dependency, function)]
            if not missing:
                return function(*args, **kwargs)
            if fallback_function is None:
                raise CommandExecutionError(f"'{function.__name__}' is not available: it depends on {missing[0]!r}")
            return fallback_function(*args, **kwargs)

        return checking

    return decorate


def _is_met(dependency: Any, function: Function) -> bool:
    if not isinstance(dependency, str):
        return bool(dependency)
    try:
        return dependency in function.__globals__ or dependency in sys.modules or bool(importlib.import_module(dependency))
    except ImportError:
        return False
