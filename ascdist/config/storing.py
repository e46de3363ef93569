"""The config as a report stores it: plain JSON data that loads again from any folder."""

import math
from collections.abc import Callable
from enum import Enum
from typing import Any

from msgspec import Struct

from ascdist.config.schema import Config

DESCRIBED = "<python "
"""Starts the description of a value that only Python could give, such as a function or an array."""

_LEFT_OUT = ("sweep", "places", "dask", "hosts")
"""Where a run took place is no part of its report, and opening a report must reach no other machine."""


def description(value: Any) -> str:
    if is_array(value):
        return f"{DESCRIBED}array {value.dtype}{list(value.shape)}>"
    if callable(value):
        return f"{DESCRIBED}function {getattr(value, '__name__', type(value).__name__)}>"
    return f"{DESCRIBED}{type(value).__name__}>"


def stored_config(config: Config, describe: Callable[[Any], Any] = description) -> dict[str, Any]:
    """Parameters are already substituted, so the sweep, which could no longer change them, is left out."""
    return _stored_fields(config, describe, _LEFT_OUT)


def stored_value(value: Any, describe: Callable[[Any], Any] = description) -> Any:
    if isinstance(value, str):
        return escaped(value)
    if value is None or (isinstance(value, int) and not isinstance(value, Enum)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Struct):
        return _stored_fields(value, describe)
    if isinstance(value, dict):
        return {key: stored_value(item, describe) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [stored_value(item, describe) for item in value]
    return describe(value)


def escaped(text: str) -> str:
    """Text that the loader reads back as it is, without looking for parameters in it."""
    lead, rest = ("$$", text[1:]) if text.startswith("$") else ("", text)
    return lead + rest.replace("${", "$${")


def is_array(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype") and not isinstance(value, type)


def _stored_fields(section: Struct, describe: Callable[[Any], Any], left_out: tuple[str, ...] = ()) -> dict[str, Any]:
    stored = {}
    for name in section.__struct_fields__:
        value = getattr(section, name)
        is_empty = (
            isinstance(value, dict | list | tuple)
            and not value
            and name not in ("shape", "value", "tiling", "tiling_key")
        )
        if value is not None and not is_empty and name not in left_out:
            stored[name] = stored_value(value, describe)
    return stored
