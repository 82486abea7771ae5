"""YAML. Only calling these needs the host's PyYAML, so a module's other functions do without it."""

from typing import Any


def serialize(obj: Any, **options: Any) -> str:
    import salt.utils.yaml

    text: str = salt.utils.yaml.safe_dump(obj, **{"allow_unicode": False, **options})
    return text[: -len("\n...\n")] if text.endswith("\n...\n") else text.rstrip("\n")


def deserialize(stream_or_string: Any) -> Any:
    import salt.utils.yaml

    return salt.utils.yaml.safe_load(stream_or_string)
