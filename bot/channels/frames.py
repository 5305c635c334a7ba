"""JSON from a platform, made fit to be stored and read back."""

import json
from typing import Any

_MOST_LEVELS = 50


def read_frame(data: str | bytes) -> Any:
    """`None` unless it is JSON."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def mended(value: Any, levels: int = _MOST_LEVELS) -> Any:
    """Without what is nested too deeply, and without the half of an emoji that a cut text can end in."""
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {mended(key): mended(inner, levels - 1) for key, inner in value.items()} if levels else None
    if isinstance(value, list):
        return [mended(inner, levels - 1) for inner in value] if levels else None
    return value
