"""Decorators for functions that need a program."""

import functools
from typing import Any, Callable, Sequence

import salt.utils.path
from salt.exceptions import CommandNotFoundError

Function = Callable[..., Any]


def which_bin(exes: Sequence[str]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def checking(*args: Any, **kwargs: Any) -> Any:
            if salt.utils.path.which_bin(exes) is None:
                raise CommandNotFoundError("there is no program " + " or ".join(exes))
            return function(*args, **kwargs)

        return checking

    return decorate


def which(exe: str) -> Callable[[Function], Function]:
    return which_bin([exe])
