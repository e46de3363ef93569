"""`TCubeTiling`, which the host fills and `Matmul` follows."""

import re
from typing import Any

from ascdist.asc import dtypes
from ascdist.asc.structs import Field, Struct

__all__ = ["TCubeTiling"]

C_NAMES = """
    usedCoreNum M N Ka Kb singleCoreM singleCoreN singleCoreK baseM baseN baseK depthA1 depthB1 stepM stepN isBias
    transLength iterateOrder shareMode shareL1Size shareL0CSize shareUbSize batchM batchN singleBatchM singleBatchN
    stepKa stepKb depthAL1CacheUB depthBL1CacheUB dbL0A dbL0B dbL0C
    ALayoutInfoB ALayoutInfoS ALayoutInfoN ALayoutInfoG ALayoutInfoD
    BLayoutInfoB BLayoutInfoS BLayoutInfoN BLayoutInfoG BLayoutInfoD
    CLayoutInfoB CLayoutInfoS1 CLayoutInfoN CLayoutInfoG CLayoutInfoS2 BatchNum mxTypePara
""".split()  # noqa: SIM905
"""Its 32-bit fields in order, as C++ spells them."""

_WORD = re.compile(r"L0[ABC]|UB|(?<=K)[ab]$|K(?=[ab]$)|[A-Z]?[a-z]+|[A-Z]\d?")
FIELDS = ["_".join(_WORD.findall(name)).lower() for name in C_NAMES]
"""As pyasc spells them."""


class TCubeTiling(Struct):
    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"TCubeTiling has no field `{name}`")

    @classmethod
    def from_words(cls, words: list[int]) -> "TCubeTiling":
        return cls(**dict(zip(FIELDS, words, strict=True)))

    def word(self, position: int) -> int:
        return int(getattr(self, FIELDS[position]))


for _name in FIELDS:
    setattr(TCubeTiling, _name, _field := Field(dtypes.int32, 0))
    _field.__set_name__(TCubeTiling, _name)
