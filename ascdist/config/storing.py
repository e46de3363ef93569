"""The config as a report stores it: plain JSON data that loads again from any folder."""

import math
from typing import Any

from msgspec import Struct

from ascdist.config.schema import Config

DESCRIBED = "<python "
"""Starts the description of a value that only Python could give, such as a function or an array."""

_LEFT_OUT = ("sweep", "places")


def stored_config(config: Config) -> dict[str, Any]:
    """Parameters are already substituted, so the sweep, which could no longer change them, is left out."""
    return _stored_fields(config, _LEFT_OUT)


def stored_value(value: Any) -> Any:
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, str):
        return escaped(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, Struct):
        return _stored_fields(value)
    if isinstance(value, dict):
        return {str(key): stored_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [stored_value(item) for item in value]
    if hasattr(value, "shape") and hasattr(value, "dtype"):
        return f"{DESCRIBED}array {value.dtype}{list(value.shape)}>"
    if callable(value):
        return f"{DESCRIBED}function {getattr(value, '__name__', type(value).__name__)}>"
    return f"{DESCRIBED}{type(value).__name__}>"


def escaped(text: str) -> str:
    """Text that the loader reads back as it is, without looking for parameters in it."""
    lead, rest = ("$$", text[1:]) if text.startswith("$") else ("", text)
    return lead + rest.replace("${", "$${")


def _stored_fields(section: Struct, left_out: tuple[str, ...] = ()) -> dict[str, Any]:
    stored = {}
    for name in section.__struct_fields__:
        value = getattr(section, name)
        is_empty = value is None or (isinstance(value, dict | list | tuple) and not value and name != "shape")
        if not is_empty and name not in left_out:
            stored[name] = stored_value(value)
    return stored
