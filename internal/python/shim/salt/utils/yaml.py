"""YAML, by the host's own PyYAML. Without that, importing this fails."""

from typing import Any

import yaml

YAMLError = yaml.YAMLError
load = safe_load = yaml.safe_load


def safe_dump(data: Any, stream: Any = None, **kwargs: Any) -> Any:
    return yaml.safe_dump(data, stream, **{"allow_unicode": True, "default_flow_style": None, **kwargs})


dump = safe_dump
