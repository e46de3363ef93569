"""Compares a tensor with what the config expects of it."""

import os

import numpy as np

from ascdist.config.schema import Expectation, Tensor
from ascdist.findings import Finding, Kind, Severity, Site
from ascdist.host.tensors import given_values
from ascdist.isa.instruction import Array

TOLERANCES = {"float64": (1e-7, 1e-7), "float32": (1e-4, 1e-5), "float16": (1e-3, 1e-3), "bfloat16": (1.6e-2, 1e-2)}
"""(rtol, atol) where the config gives none. Integers must be equal."""


class ExpectedTensor:
    def __init__(self, name: str, tensor: Tensor, expectation: Expectation, place: str) -> None:
        """`place` is the `file:line` of the expectation, or empty."""
        self.name = name
        self._values = given_values(expectation.value, tensor)
        rtol, atol = TOLERANCES.get(tensor.dtype, (0.0, 0.0))
        self._rtol = rtol if expectation.rtol is None else expectation.rtol
        self._atol = atol if expectation.atol is None else expectation.atol
        self._place = place

    def check(self, actual: Array) -> Finding | None:
        expected = np.broadcast_to(self._values, actual.shape)
        unequal = np.flatnonzero(actual != expected)
        if len(unequal) and (self._rtol or self._atol or actual.dtype.name in TOLERANCES):
            got, wanted = (values.flat[unequal].astype(np.float64) for values in (actual, expected))
            unequal = unequal[~np.isclose(got, wanted, self._rtol, self._atol, equal_nan=True)]
        if not len(unequal):
            return None
        first = np.unravel_index(unequal[0], actual.shape)
        element = f"{self.name}[{', '.join(map(str, first))}]"
        tolerance = f" (rtol {self._rtol:g}, atol {self._atol:g})" if self._rtol or self._atol else ""
        file, _, line = self._place.rpartition(":")
        return Finding(
            kind=Kind.WRONG_RESULT,
            severity=Severity.ERROR,
            observed=True,
            message=f"{element} is {actual[first]!s}, but {expected[first]!s} is expected: "
            f"{len(unequal):,} of {actual.size:,} elements differ{tolerance}",
            sites=[Site(file=os.path.abspath(file), line=int(line), label=f"expects `{self.name}`")]
            if line.isdigit()
            else [],
            subject=self.name,
        )
