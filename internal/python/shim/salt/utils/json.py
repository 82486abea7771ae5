"""JSON that leaves text beyond ASCII as it is."""

import json
from typing import IO, Any

load = json.load
loads = json.loads


def dumps(data: Any, **kwargs: Any) -> str:
    kwargs.setdefault("ensure_ascii", False)
    return json.dumps(data, **kwargs)


def dump(data: Any, file: IO[str], **kwargs: Any) -> None:
    file.write(dumps(data, **kwargs))
