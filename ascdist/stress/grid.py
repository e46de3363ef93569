"""The points of a sweep, smallest first."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any

from ascdist.config.document import Document
from ascdist.config.loading import build_config
from ascdist.config.schema import Config
from ascdist.config.spelling import number_in
from ascdist.config.sweep import read_sweep
from ascdist.config.yaml_text import flow_text
from ascdist.errors import InputError


@dataclass(frozen=True)
class Point:
    settings: dict[str, Any]
    """The swept keys and their values here."""
    config: Config


def grid(document: Document) -> list[Point]:
    """No point comes after one that is at least as large in every key. With no sweep there is one point."""
    sweep = read_sweep(document)
    axes = {key: _smallest_first(key, values) for key, values in sweep.items() if key not in document.pinned}
    points = []
    for ranks in sorted(product(*(range(len(values)) for values in axes.values())), key=sum):
        settings = {key: values[rank] for (key, values), rank in zip(axes.items(), ranks, strict=True)}
        with blaming(settings):
            swept = document
            for key, value in settings.items():
                swept = swept.overridden({key: value}, document.place(("sweep", key)))
            points.append(Point(settings, build_config(swept)))
    return points


def label(settings: dict[str, Any]) -> str:
    return ", ".join(f"{key}={flow_text(value)}" for key, value in settings.items())


@contextmanager
def blaming(settings: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} (at the sweep's point {label(settings)})") if settings else error from None


def _smallest_first(key: str, values: list[Any]) -> list[Any]:
    """Numbers go by magnitude and shapes by their elements; anything else keeps its written order."""
    if key == "chip" or any(_size(value) is None for value in values):
        return values
    return sorted(values, key=lambda value: _size(value) or 0)


def _size(value: Any) -> float | None:
    if isinstance(value, list):
        sizes = [size for item in value if (size := _size(item)) is not None]
        return math.prod(sizes) if len(sizes) == len(value) else None
    number = number_in(value) if isinstance(value, str) else value
    return abs(number) if isinstance(number, int | float) else None
