"""The common part of six, for code that also ran on Python 2."""

import io
import sys
from typing import Any, Iterator, Mapping, NoReturn, Optional, Tuple

from salt.utils.stringutils import to_bytes, to_str

PY2 = False
PY3 = True
MAXSIZE = sys.maxsize
string_types = (str,)
integer_types = (int,)
class_types = (type,)
text_type = str
binary_type = bytes
unichr = chr
StringIO = io.StringIO
BytesIO = io.BytesIO
ensure_binary = to_bytes
ensure_str = ensure_text = to_str


def iteritems(mapping: Mapping[Any, Any]) -> Iterator[Tuple[Any, Any]]:
    return iter(mapping.items())


def iterkeys(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(mapping.keys())


def itervalues(mapping: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(mapping.values())


def b(text: str) -> bytes:
    return text.encode("latin-1")


def u(text: str) -> str:
    return text


def reraise(kind: type, error: Optional[BaseException], trace: Any = None) -> NoReturn:
    raise (error or kind()).with_traceback(trace)
