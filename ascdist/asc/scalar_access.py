"""Loads and stores by the scalar unit."""

from typing import Any

from ascdist.asc.issuing import issue_on
from ascdist.isa import scalar
from ascdist.machine.core import current_core


def load(element: Any) -> Any:
    return issue_on(scalar.load(element.space, element.dtype.numpy), (element,)).item()


def store(element: Any, value: Any) -> None:
    current_core().issue(scalar.store(element.space, element.dtype.numpy), scalar.store_operands(element.address), (value,))
