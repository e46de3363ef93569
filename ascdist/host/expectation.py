"""Compares a tensor with what the config expects of it."""

import os

import numpy as np

from ascdist.config.schema import Expectation, Tensor
from ascdist.findings import Finding, Kind, Severity, Site
from ascdist.host.tensors import given_values, is_exact, pieces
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
        flat = actual.reshape(-1), expected.reshape(-1)
        count = position = 0
        for piece in pieces(actual.size):
            if len(wrong := self._wrong(*(values[piece] for values in flat))):
                position = position if count else piece.start + int(wrong[0])
                count += len(wrong)
        if not count:
            return None
        first = np.unravel_index(position, actual.shape)
        element = f"{self.name}[{', '.join(map(str, first))}]"
        tolerance = f" (rtol {self._rtol:g}, atol {self._atol:g})" if self._rtol or self._atol else ""
        file, _, line = self._place.rpartition(":")
        return Finding(
            kind=Kind.WRONG_RESULT,
            severity=Severity.ERROR,
            observed=True,
            message=f"{element} is {actual[first]!s}, but {expected[first]!s} is expected: "
            f"{count:,} of {actual.size:,} elements differ{tolerance}",
            sites=[Site(file=os.path.abspath(file), line=int(line), label=f"expects `{self.name}`")]
            if line.isdigit()
            else [],
            subject=self.name,
        )

    def _wrong(self, actual: Array, expected: Array) -> Array:
        """Their positions. Integers are compared as they are, since float64 cannot tell large ones apart."""
        unequal = np.flatnonzero(actual != expected)
        if not len(unequal) or (is_exact(actual.dtype) and not (self._rtol or self._atol)):
            return unequal
        got, wanted = (values[unequal].astype(np.float64) for values in (actual, expected))
        return unequal[~np.isclose(got, wanted, self._rtol, self._atol, equal_nan=True)]
